// SPDX-License-Identifier: MIT
#include <string.h>

#include "atrace/wire/session.h"

struct wanted {
	enum label_kind kind;
	const char *name, *category;
	size_t name_length, category_length;
};

static size_t kept_length(const char *string)
{
	size_t length = strnlen(string, LABEL_MAX_TEXT);

	while (length && (string[length] & 0xc0) == 0x80)
		length--;
	return length;
}

static uint64_t mix(uint64_t hash, const char *bytes, size_t count)
{
	uint64_t word;

	for (; count >= sizeof(word); count -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = (hash ^ word ^ hash >> 32) * 0x9e3779b97f4a7c15;
	}
	for (word = 1; count; count--)
		word = word << 8 | (uint8_t)*bytes++;
	return (hash ^ word ^ hash >> 32) * 0x9e3779b97f4a7c15;
}

static bool is_text(const char *stored, const char *bytes, size_t length)
{
	return strncmp(stored, bytes, length) == 0 && !stored[length];
}

/* A wild write in the traced program can put anything in the table. */
static bool matches(const struct label_table *table, uint32_t label, const struct wanted *wanted)
{
	uint32_t offset = table->offsets[label % SESSION_LABELS];
	const char *text = table->text + (offset < LABEL_LAST_OFFSET ? offset : 0);

	return text[0] == (char)wanted->kind &&
	       is_text(text + 1, wanted->name, wanted->name_length) &&
	       is_text(text + wanted->name_length + 2, wanted->category, wanted->category_length);
}

static uint32_t add(struct label_table *table, const struct wanted *wanted)
{
	uint32_t size = wanted->name_length + wanted->category_length + 3, label, offset;
	char *text;

	if (table->count >= SESSION_LABELS || table->used >= LABEL_LAST_OFFSET)
		return 0;
	label = __atomic_fetch_add(&table->count, 1, __ATOMIC_RELAXED);
	offset = __atomic_fetch_add(&table->used, size, __ATOMIC_RELAXED);
	if (label >= SESSION_LABELS || offset >= LABEL_LAST_OFFSET)
		return 0;
	text = table->text + offset;
	text[0] = wanted->kind;
	memcpy(text + 1, wanted->name, wanted->name_length);
	memcpy(text + wanted->name_length + 2, wanted->category, wanted->category_length);
	__atomic_store_n(&table->offsets[label], offset, __ATOMIC_RELEASE);
	return label;
}

void label_table_init(struct label_table *table)
{
	table->count = 1;
	table->used = 3;
}

uint32_t label_intern(struct label_table *table, enum label_kind kind, const char *category,
		      const char *name)
{
	const struct wanted wanted = { kind, name, category, kept_length(name),
				       kept_length(category) };
	uint64_t hash = mix(mix(kind, category, wanted.category_length), name, wanted.name_length);
	uint32_t added = 0;

	for (uint32_t i = 0; i < 2 * SESSION_LABELS; i++) {
		uint32_t *slot = &table->slots[((hash >> 40) + i) % (2 * SESSION_LABELS)];
		uint32_t label = __atomic_load_n(slot, __ATOMIC_ACQUIRE);

		if (!label) {
			added = added ?: add(table, &wanted);
			if (!added ||
			    __atomic_compare_exchange_n(slot, &label, added, false,
							__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
				return added;
		}
		/* Having lost a race to the same text, leave ours unused. */
		if (matches(table, label, &wanted))
			return label;
	}
	return 0;
}
