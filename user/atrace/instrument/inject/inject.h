/* SPDX-License-Identifier: MIT */
/* What the parts of the library inside the traced program share. */
#ifndef ATRACE_INSTRUMENT_INJECT_INJECT_H
#define ATRACE_INSTRUMENT_INJECT_INJECT_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#include "atrace/instrument/image.h"

#define PAGE_BYTES 4096

#pragma GCC visibility push(hidden)

/* The library's ELF entry point is the address of this, so that the auditor needs no lookup. */
struct listener {
	void (*loaded)(const struct link_map *map); /* NULL until the library can work */
};

/* The trampolines of one binary. The list is only added to, so any handler may walk it. */
struct area {
	struct area *next;
	const struct image *image;
	uintptr_t bias;
	uint8_t *code;
	size_t code_size; /* 0 once the binary is gone */
	struct unwind_record *records; /* one for each row, filled when an unwinder asks */
};

extern struct area *areas;

/* Takes @image, which is mapped. Returns NULL and sets errno, having changed nothing. */
struct area *area_install(const struct image *image, uintptr_t bias, void (*probe)(void));

/* How much area.records needs. */
size_t unwind_size(const struct image *image);
void unwind_start(void);

/* These keep every register, and so are not for C to call; but for the last. */
void probe_plain(void);
void probe_measuring(void);
void probe_fire(void (*probe)(void), uint32_t tag);

void watch_for_forks(void);
/* Whether the thread has a ring of this process's own, with room in it. It may wait for that. */
bool probe_has_room(void);

extern unsigned int measures;
void measure_and_record(uint32_t tag, uint32_t sp);

#pragma GCC visibility pop

#endif
