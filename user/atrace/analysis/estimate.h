/* SPDX-License-Identifier: MIT */
/* Telling a change from noise. */
#ifndef ATRACE_ANALYSIS_ESTIMATE_H
#define ATRACE_ANALYSIS_ESTIMATE_H

#include <stddef.h>

/* One filled with zeros has no values. */
struct moments {
	double count, sum, squares;
};

static inline void moments_add(struct moments *moments, double value)
{
	moments->count++;
	moments->sum += value;
	moments->squares += value * value;
}

/* A figure, and how well it is known. */
struct estimate {
	double mean;
	double deviation; /* of one step */
	double error_squared;
	double freedom; /* degrees of it */
};

/* The mean over @steps steps, of which those not in @moments were 0. */
struct estimate estimate_mean(const struct moments *moments, size_t steps);

/* The sum of the calls in @moments, for a trace that has no two steps to compare. */
struct estimate estimate_sum(const struct moments *moments);

/* The largest difference that Welch's test puts down to chance, 99 times in 100. */
double estimate_noise(const struct estimate *a, const struct estimate *b);

#endif
