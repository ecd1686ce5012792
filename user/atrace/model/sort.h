/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_MODEL_SORT_H
#define ATRACE_MODEL_SORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether item @a must come before item @b. */
typedef bool sort_before(const void *context, uint32_t a, uint32_t b);

/* Stable, and close to linear on the nearly ordered events that tracers write. */
void sort_ids(uint32_t *ids, size_t count, sort_before *before, const void *context);

/* Returns 0 to @count - 1 in that order; free() it. */
uint32_t *sorted_ids(size_t count, sort_before *before, const void *context);

#endif
