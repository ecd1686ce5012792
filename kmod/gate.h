/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_GATE_H
#define ASICMON_GATE_H

#include <linux/asicmon_lease.h>

struct asicmon_client;
struct asicmon_device;

int asicmon_gate_set(struct asicmon_client *client, const struct asicmon_gate_set *args);
int asicmon_gate_answer(const struct asicmon_gate_answer *args);
void asicmon_gate_resign(struct asicmon_client *client, struct asicmon_device *adev);

#endif
