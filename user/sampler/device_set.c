// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "common/lower_bound.h"
#include "discover.h"

static const char *id_at(const void *set, size_t index)
{
	return ((const struct device_set *)set)->devices[index]->info.id;
}

struct asimov_device *device_set_find(const struct device_set *set, const char *id)
{
	size_t place = lower_bound(set, set->count, id, id_at);

	if (place == set->count || strcmp(set->devices[place]->info.id, id) != 0)
		return NULL;
	return set->devices[place];
}

struct asimov_device *device_set_add(struct device_set *set, const struct asimov_device *device)
{
	size_t place = lower_bound(set, set->count, device->info.id, id_at);
	struct asimov_device *copy;

	if (set->count == set->capacity) {
		size_t capacity = set->capacity * 2 + 64;
		struct asimov_device **devices =
			reallocarray(set->devices, capacity, sizeof(void *));

		if (!devices)
			return NULL;
		set->devices = devices;
		set->capacity = capacity;
	}
	copy = malloc(sizeof(*copy));
	if (!copy)
		return NULL;
	*copy = *device;
	memmove(set->devices + place + 1, set->devices + place,
		(set->count++ - place) * sizeof(void *));
	set->devices[place] = copy;
	return copy;
}

void device_set_free(struct device_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		free(set->devices[i]);
	free(set->devices);
	*set = (struct device_set){ 0 };
}
