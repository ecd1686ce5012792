/* SPDX-License-Identifier: MIT */
/* Sets of time, as half-open intervals that are in order and do not touch. */
#ifndef ATRACE_MODEL_INTERVALS_H
#define ATRACE_MODEL_INTERVALS_H

#include <stdint.h>

#include "atrace/model/memory.h"

struct interval {
	int64_t start, end;
};

typedef VECTOR(struct interval) interval_set;

/* Adds an interval that starts no earlier than any added before. */
void intervals_append(interval_set *set, int64_t start, int64_t end);

int64_t intervals_length(const interval_set *set);

/* Fills @out, which must be empty. */
void intervals_intersect(interval_set *out, const interval_set *a, const interval_set *b);

#endif
