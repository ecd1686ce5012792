/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_ANALYSIS_MEDIAN_H
#define ATRACE_ANALYSIS_MEDIAN_H

#include <stdint.h>

#include "atrace/model/memory.h"

typedef VECTOR(int64_t) time_list;

static inline int compare_times(const void *first, const void *second)
{
	int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;

	return (a > b) - (a < b);
}

/* Sorts @times, which may not be empty. Of two in the middle, it takes the larger. */
static inline int64_t median_of(time_list *times)
{
	qsort(times->at, times->count, sizeof(*times->at), compare_times);
	return times->at[times->count / 2];
}

#endif
