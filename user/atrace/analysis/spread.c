// SPDX-License-Identifier: MIT
#include "atrace/analysis/spread.h"

#include <sys/param.h>

/* Moves the values below @limit to the front, without branching on them, and counts them. */
static size_t partition(int64_t *values, size_t count, int64_t limit)
{
	size_t below = 0;

	for (size_t i = 0; i < count; i++) {
		int64_t value = values[i];

		values[i] = values[below];
		values[below] = value;
		below += value < limit;
	}
	return below;
}

/* Puts the value of rank @rank in its place, with none greater before it and none less after. */
static void select_rank(int64_t *values, size_t count, size_t rank)
{
	uint64_t random = count;

	while (count > 1) {
		size_t skipped;
		int64_t pivot;

		random = random * 6364136223846793005 + 1442695040888963407;
		pivot = values[(random >> 32) * count >> 32];
		skipped = partition(values, count, pivot);
		if (rank < skipped) {
			count = skipped;
			continue;
		}
		if (!skipped) {
			skipped = partition(values, count, pivot + 1);
			if (rank < skipped)
				return;
		}
		values += skipped;
		count -= skipped;
		rank -= skipped;
	}
}

/* Percentiles must be asked for in rising order; all before *@done is known to be no greater. */
static int64_t percentile(int64_t *values, size_t count, size_t *done, unsigned int percent)
{
	size_t rank = (count * percent + 99) / 100 - 1;

	select_rank(values + *done, count - *done, rank - *done);
	*done = rank;
	return values[rank];
}

void spread_of(struct spread *spread, int64_t *values, size_t count)
{
	double sum = 0, squares = 0;
	size_t done = 0;

	*spread = (struct spread){ 0 };
	if (!count)
		return;
	spread->min = spread->max = values[0];
	for (size_t i = 0; i < count; i++) {
		spread->min = MIN(spread->min, values[i]);
		spread->max = MAX(spread->max, values[i]);
		sum += values[i];
	}
	spread->mean = sum / count;
	for (size_t i = 0; i < count; i++)
		squares += (values[i] - spread->mean) * (values[i] - spread->mean);
	spread->deviation = count > 1 ? sqrt(squares / (count - 1)) : 0;

	spread->p25 = percentile(values, count, &done, 25);
	spread->p50 = percentile(values, count, &done, 50);
	spread->p75 = percentile(values, count, &done, 75);
	spread->p90 = percentile(values, count, &done, 90);
	spread->p99 = percentile(values, count, &done, 99);
}
