/* SPDX-License-Identifier: MIT */
/* How a set of durations is spread. */
#ifndef ATRACE_ANALYSIS_SPREAD_H
#define ATRACE_ANALYSIS_SPREAD_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* Percentiles are exact, by nearest rank. The deviation is that of a sample. */
struct spread {
	int64_t min, p25, p50, p75, p90, p99, max;
	double mean, deviation;
};

/* Reorders @values. All is 0 if there are none. */
void spread_of(struct spread *spread, int64_t *values, size_t count);

static inline int64_t round_ns(double ns)
{
	return llround(fmax(fmin(ns, 9e18), -9e18));
}

#endif
