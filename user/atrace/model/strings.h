/* SPDX-License-Identifier: MIT */
/* Interned strings: equal strings have equal ids, counted from 0, which is "". */
#ifndef ATRACE_MODEL_STRINGS_H
#define ATRACE_MODEL_STRINGS_H

#include <stdint.h>

#include "atrace/model/memory.h"

struct string_entry {
	const char *data;
	uint32_t length;
	uint32_t hash;
};

/* One filled with zeros is empty. */
struct strings {
	VECTOR(struct string_entry) entries;
	VECTOR(char *) blocks;
	char *spare;
	size_t spare_length;
	uint32_t *slots;
	size_t slot_count;
};

void strings_free(struct strings *strings);
uint32_t strings_intern_bytes(struct strings *strings, const char *bytes, size_t length);

static inline uint32_t strings_intern(struct strings *strings, const char *string)
{
	return strings_intern_bytes(strings, string, strlen(string));
}

/* Valid until strings_free(). */
static inline const char *strings_get(const struct strings *strings, uint32_t id)
{
	return id ? strings->entries.at[id].data : "";
}

/* One more than the highest id. */
static inline size_t strings_count(const struct strings *strings)
{
	return strings->entries.count ?: 1;
}

static inline bool starts_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

#endif
