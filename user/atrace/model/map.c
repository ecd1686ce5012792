// SPDX-License-Identifier: MIT
#include "atrace/model/map.h"

#include "atrace/model/memory.h"

static void grow(struct map *map)
{
	struct map old = *map;

	map->slot_count = old.slot_count ? old.slot_count * 2 : 1024;
	map->slots = allocate(map->slot_count, sizeof(*map->slots));
	for (size_t i = 0; i < old.slot_count; i++) {
		if (old.slots[i].used)
			*map_find(map, old.slots[i].key) = old.slots[i];
	}
	free(old.slots);
}

uint32_t *map_add(struct map *map, uint64_t key)
{
	struct map_slot *slot;

	if (map->count * 2 >= map->slot_count)
		grow(map);
	slot = map_find(map, key);
	*slot = (struct map_slot){ key, NONE, true };
	map->count++;
	return &slot->value;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}
