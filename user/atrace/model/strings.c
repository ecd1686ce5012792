// SPDX-License-Identifier: MIT
#include "atrace/model/strings.h"

#define BLOCK_BYTES (64 << 10)

static uint64_t load(const char *bytes, size_t count)
{
	uint64_t word = 0;

	memcpy(&word, bytes, count);
	return word;
}

static uint64_t mix(uint64_t a, uint64_t b)
{
	unsigned __int128 product =
		(unsigned __int128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xc2b2ae3d27d4eb4f);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint32_t hash_bytes(const char *bytes, size_t length)
{
	const char *end = bytes + length;
	uint64_t hash = length;

	if (length < 4)
		return mix(load(bytes, 1) << 16 | load(bytes + length / 2, 1) << 8 |
				   load(end - 1, 1),
			   hash);
	if (length < 8)
		return mix(load(bytes, 4) << 32 | load(end - 4, 4), hash);
	if (length <= 16)
		return mix(load(bytes, 8), load(end - 8, 8)) + hash;
	for (; end - bytes > 16; bytes += 16)
		hash = hash * 33 + mix(load(bytes, 8), load(bytes + 8, 8));
	return mix(load(end - 16, 8) ^ hash, load(end - 8, 8));
}

static void grow_slots(struct strings *strings)
{
	size_t count = strings->slot_count ? strings->slot_count * 2 : 1024;

	if (!strings->entries.count)
		*vector_add(&strings->entries) = (struct string_entry){ .data = "" };
	free(strings->slots);
	strings->slots = allocate(count, sizeof(*strings->slots));
	strings->slot_count = count;
	for (size_t id = 1; id < strings->entries.count; id++) {
		size_t slot = strings->entries.at[id].hash & (count - 1);

		while (strings->slots[slot])
			slot = (slot + 1) & (count - 1);
		strings->slots[slot] = id;
	}
}

static const char *store(struct strings *strings, const char *bytes, size_t length)
{
	char *copy;

	if (length >= strings->spare_length) {
		strings->spare_length = length + BLOCK_BYTES;
		strings->spare = reallocate(NULL, strings->spare_length, 1);
		*vector_add(&strings->blocks) = strings->spare;
	}
	copy = memcpy(strings->spare, bytes, length);
	copy[length] = '\0';
	strings->spare += length + 1;
	strings->spare_length -= length + 1;
	return copy;
}

uint32_t strings_intern_bytes(struct strings *strings, const char *bytes, size_t length)
{
	uint32_t hash, id;
	size_t slot;

	if (!length)
		return 0;
	if (strings->entries.count * 2 >= strings->slot_count)
		grow_slots(strings);

	hash = hash_bytes(bytes, length);
	for (slot = hash; (id = strings->slots[slot &= strings->slot_count - 1]); slot++) {
		const struct string_entry *entry = &strings->entries.at[id];

		if (entry->hash == hash && entry->length == length &&
		    memcmp(entry->data, bytes, length) == 0)
			return id;
	}
	strings->slots[slot] = strings->entries.count;
	*vector_add(&strings->entries) =
		(struct string_entry){ store(strings, bytes, length), length, hash };
	return strings->slots[slot];
}

void strings_free(struct strings *strings)
{
	vector_for_each(block, &strings->blocks)
		free(*block);
	free(strings->blocks.at);
	free(strings->entries.at);
	free(strings->slots);
	*strings = (struct strings){ 0 };
}
