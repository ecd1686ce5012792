// SPDX-License-Identifier: MIT
/* The compiler frees nothing until it is done, so a pass can stop anywhere. */
#include <stdarg.h>
#include <stdlib.h>

#include "source.h"

#define BLOCK_SIZE ((size_t)256 << 10)
#define LIMIT ((size_t)256 << 20)

struct block {
	struct block *next;
	size_t size, used;
	_Alignas(max_align_t) char data[];
};

static struct block *blocks;
static size_t total;

void *arena_allocate(size_t size)
{
	size = (size + _Alignof(max_align_t) - 1) & ~(_Alignof(max_align_t) - 1);
	if (!blocks || blocks->size - blocks->used < size) {
		size_t room = size > BLOCK_SIZE ? size : BLOCK_SIZE;
		struct block *block =
			total + room <= LIMIT ? calloc(1, sizeof(*block) + room) : NULL;

		if (!block)
			fatal_at((struct span){ 0 }, "the spec needs too much memory");
		block->next = blocks;
		block->size = room;
		blocks = block;
		total += room;
	}
	blocks->used += size;
	return blocks->data + blocks->used - size;
}

char *arena_copy(const char *text, size_t length)
{
	return memcpy(arena_allocate(length + 1), text, length);
}

char *arena_printf(const char *format, ...)
{
	va_list arguments;
	size_t size;
	char *text;

	va_start(arguments, format);
	size = vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);
	text = arena_allocate(size);
	va_start(arguments, format);
	vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

void arena_reset(void)
{
	while (blocks) {
		struct block *block = blocks;

		blocks = block->next;
		free(block);
	}
	total = 0;
}
