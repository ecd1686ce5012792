// SPDX-License-Identifier: MIT
#include "atrace/model/sort.h"

#include "atrace/model/memory.h"

struct sorter {
	sort_before *before;
	const void *context;
	uint32_t *spare;
};

/* How many of the ordered @ids need not come after @id. */
static size_t count_up_to(const struct sorter *sorter, const uint32_t *ids, size_t count,
			  uint32_t id)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (sorter->before(sorter->context, id, ids[middle]))
			count = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Only the part where the two runs interleave is compared and moved. */
static void merge(const struct sorter *sorter, uint32_t *out, uint32_t *right, const uint32_t *end)
{
	const uint32_t *left = sorter->spare, *left_end;

	out += count_up_to(sorter, out, right - out, *right);
	memcpy(sorter->spare, out, (right - out) * sizeof(*out));
	left_end = left + (right - out);
	while (left < left_end && right < end)
		*out++ = sorter->before(sorter->context, *right, *left) ? *right++ : *left++;
	memcpy(out, left, (left_end - left) * sizeof(*out));
}

static void sort_range(const struct sorter *sorter, uint32_t *ids, size_t count)
{
	size_t half = count / 2;

	if (half > 1)
		sort_range(sorter, ids, half);
	if (count - half > 1)
		sort_range(sorter, ids + half, count - half);
	if (sorter->before(sorter->context, ids[half], ids[half - 1]))
		merge(sorter, ids, ids + half, ids + count);
}

void sort_ids(uint32_t *ids, size_t count, sort_before *before, const void *context)
{
	struct sorter sorter = { before, context, NULL };

	if (count < 2)
		return;
	sorter.spare = reallocate(NULL, count / 2, sizeof(*ids));
	sort_range(&sorter, ids, count);
	free(sorter.spare);
}

uint32_t *sorted_ids(size_t count, sort_before *before, const void *context)
{
	uint32_t *ids = allocate(count, sizeof(*ids));

	for (size_t i = 0; i < count; i++)
		ids[i] = i;
	sort_ids(ids, count, before, context);
	return ids;
}
