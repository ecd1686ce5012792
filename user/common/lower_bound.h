/* SPDX-License-Identifier: MIT */
#ifndef COMMON_LOWER_BOUND_H
#define COMMON_LOWER_BOUND_H

#include <stddef.h>
#include <string.h>

/* Where @name is, or would go, among @count items of @list that are in the order of their names. */
static inline size_t lower_bound(const void *list, size_t count, const char *name,
				 const char *(*name_at)(const void *list, size_t index))
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(name_at(list, middle), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#endif
