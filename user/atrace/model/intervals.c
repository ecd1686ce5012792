// SPDX-License-Identifier: MIT
#include "atrace/model/intervals.h"

#include <sys/param.h>

void intervals_append(interval_set *set, int64_t start, int64_t end)
{
	if (start >= end)
		return;
	if (set->count && start <= set->at[set->count - 1].end)
		set->at[set->count - 1].end = MAX(set->at[set->count - 1].end, end);
	else
		*vector_add(set) = (struct interval){ start, end };
}

int64_t intervals_length(const interval_set *set)
{
	int64_t length = 0;

	vector_for_each(interval, set)
		length += interval->end - interval->start;
	return length;
}

void intervals_intersect(interval_set *out, const interval_set *a, const interval_set *b)
{
	for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
		intervals_append(out, MAX(a->at[i].start, b->at[j].start),
				 MIN(a->at[i].end, b->at[j].end));
		if (a->at[i].end < b->at[j].end)
			i++;
		else
			j++;
	}
}
