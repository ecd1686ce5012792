/* SPDX-License-Identifier: MIT */
/* A hash table from 64-bit keys to indexes. */
#ifndef ATRACE_MODEL_MAP_H
#define ATRACE_MODEL_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No index: of a slice, a track, a step or anything else. */
#define NONE UINT32_MAX

struct map_slot {
	uint64_t key;
	uint32_t value;
	uint32_t used;
};

/* One filled with zeros is empty. */
struct map {
	struct map_slot *slots;
	size_t slot_count;
	size_t count;
};

void map_free(struct map *map);
/* The slow path of map_at(). */
uint32_t *map_add(struct map *map, uint64_t key);

/* The slot that holds @key, or would. */
static inline struct map_slot *map_find(const struct map *map, uint64_t key)
{
	for (size_t slot = (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32;; slot++) {
		struct map_slot *found = &map->slots[slot & (map->slot_count - 1)];

		if (found->key == key || !found->used)
			return found;
	}
}

static inline bool map_has(const struct map *map, uint64_t key)
{
	return map->count && map_find(map, key)->used;
}

/* NONE if @key is absent. */
static inline uint32_t map_get(const struct map *map, uint64_t key)
{
	const struct map_slot *slot = map->count ? map_find(map, key) : NULL;

	return slot && slot->used ? slot->value : NONE;
}

/* Where @key's value lives until the next call; it is NONE for a new key. */
static inline uint32_t *map_at(struct map *map, uint64_t key)
{
	struct map_slot *slot = map->count ? map_find(map, key) : NULL;

	return slot && slot->used ? &slot->value : map_add(map, key);
}

static inline uint64_t map_pair(uint32_t a, uint32_t b)
{
	return (uint64_t)a << 32 | b;
}

#endif
