/* SPDX-License-Identifier: MIT */
/*
 * The vector pass over JSON text. It sets a bit for each byte at which reading a string must
 * pause: a quote, a backslash, a control byte or one outside ASCII.
 */
#ifndef ATRACE_FORMATS_MARKS_H
#define ATRACE_FORMATS_MARKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MARK_BLOCK 64

struct marker {
	const char *name;
	bool (*is_usable)(void);
	/* Fills one word of @marks for each block of @bytes. */
	void (*mark)(const char *bytes, size_t blocks, uint64_t *marks);
};

/* Fastest first. The last is the scalar one, and an empty entry follows it. */
extern const struct marker markers[];

/* The fastest that this processor has, unless ATRACE_SIMD names another. */
const struct marker *marker_choose(void);

#endif
