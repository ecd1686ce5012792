/* SPDX-License-Identifier: MIT */
/* The gate in the kernel: a pinned program and its maps, which outlive the agent. */
#ifndef AGENT_GATE_PINS_H
#define AGENT_GATE_PINS_H

#include <stdbool.h>

#include "bpf/gate.h"

enum pin_map {
	PIN_NODES,
	PIN_MONITORS,
	PIN_DEVICES,
	PIN_MAP_COUNT
};

struct pins;

/* -ENOENT if no gate is installed; -EBUSY if another agent keeps it. */
int pins_open(struct pins **pins);
/* False once they have been removed by hand, which opens every gate. */
bool pins_exist(void);
/* Returns NULL after a success, and else why not. */
const char *pins_install(struct pins **pins);
/* Both accept NULL. The first leaves the gate as it is. */
void pins_close(struct pins *pins);
void pins_remove(struct pins *pins);

int pins_set(const struct pins *pins, enum pin_map map, const void *key, const void *value);
int pins_get(const struct pins *pins, enum pin_map map, const void *key, void *value);
void pins_delete(const struct pins *pins, enum pin_map map, const void *key);
/* The key after @key, or the first for NULL. Both may be one buffer. */
bool pins_next(const struct pins *pins, enum pin_map map, const void *key, void *next);

#endif
