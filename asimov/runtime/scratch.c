// SPDX-License-Identifier: MIT
/* Memory for the texts and lists of one sample, and copies that outlive it. */
#include <malloc.h>

#include "runtime.h"

#define BLOCK_SIZE ((size_t)32 << 10)
#define SCRATCH_LIMIT ((size_t)32 << 20)

struct block {
	struct block *next;
	_Alignas(max_align_t) char data[];
};

static size_t aligned(size_t size)
{
	return (size + _Alignof(max_align_t) - 1) & ~(_Alignof(max_align_t) - 1);
}

/* Makes room without taking it: the next allocation starts at the same address. */
void *rt_reserve(struct asimov_context *c, size_t size)
{
	struct block *block;

	size = aligned(size);
	if (size <= (size_t)(c->end - c->free))
		return c->free;
	if (size < BLOCK_SIZE)
		size = BLOCK_SIZE;
	block = c->allocated + size <= SCRATCH_LIMIT ? malloc(sizeof(*block) + size) : NULL;
	if (!block)
		longjmp(c->escape, RT_EXHAUSTED);
	c->allocated += size;
	block->next = c->blocks;
	c->blocks = block;
	c->free = block->data;
	c->end = block->data + size;
	return c->free;
}

void *rt_allocate(struct asimov_context *c, size_t size)
{
	char *memory = rt_reserve(c, size);

	c->free += aligned(size);
	return memory;
}

void rt_release_scratch(struct asimov_context *c)
{
	while (c->blocks) {
		struct block *block = c->blocks;

		c->blocks = block->next;
		free(block);
	}
	c->allocated = 0;
}

struct asimov_value rt_join(struct asimov_context *c, struct asimov_value a, struct asimov_value b)
{
	size_t length = (size_t)a.length + b.length;
	char *text = rt_allocate(c, length);

	memcpy(mempcpy(text, a.text, a.length), b.text, b.length);
	return rt_text(text, length);
}

static size_t deep_size(const struct asimov_value *value)
{
	size_t size;

	if (value->kind == ASIMOV_TEXT)
		return aligned(value->length + 1);
	if (value->kind != ASIMOV_LIST)
		return 0;
	size = aligned(value->length * sizeof(*value));
	for (uint32_t i = 0; i < value->length && size <= SCRATCH_LIMIT; i++)
		size += deep_size(&value->items[i]);
	return size;
}

static char *deep_copy(struct asimov_value *value, char *to)
{
	struct asimov_value *items = (struct asimov_value *)to;

	if (value->kind == ASIMOV_TEXT) {
		value->text = memcpy(to, value->text, value->length);
		to[value->length] = '\0';
		return to + aligned(value->length + 1);
	}
	if (value->kind != ASIMOV_LIST)
		return to;
	to += aligned(value->length * sizeof(*value));
	for (uint32_t i = 0; i < value->length; i++) {
		items[i] = value->items[i];
		to = deep_copy(&items[i], to);
	}
	value->items = items;
	return to;
}

/* Moves what @value points to into *@storage, which is reused when it is large enough. */
bool rt_hold(struct asimov_value *value, void **storage)
{
	size_t size = deep_size(value);

	if (!size)
		return true;
	if (!*storage || malloc_usable_size(*storage) < size) {
		free(*storage);
		*storage = size <= SCRATCH_LIMIT ? malloc(size) : NULL;
		if (!*storage)
			return false;
	}
	deep_copy(value, *storage);
	return true;
}
