// SPDX-License-Identifier: MIT
#include "atrace/model/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/log.h"

#define HUGE_PAGES_FROM (4 << 20)

void out_of_memory(void)
{
	log_error("out of memory");
	_exit(EXIT_FAILURE);
}

/* Faulting a large array in page by page takes longer than filling it. */
static void *with_huge_pages(void *items, size_t bytes)
{
	if (!items)
		out_of_memory();
	if (bytes >= HUGE_PAGES_FROM) {
		/* Advice on only part of a mapping would split it, and realloc() must then copy. */
		size_t lead = (uintptr_t)items % getpagesize();

		madvise((char *)items - lead, lead + malloc_usable_size(items), MADV_HUGEPAGE);
	}
	return items;
}

void *allocate(size_t count, size_t size)
{
	return with_huge_pages(calloc(count ?: 1, size), count * size);
}

void *reallocate(void *items, size_t count, size_t size)
{
	return with_huge_pages(reallocarray(items, count ?: 1, size), count * size);
}

void *vector_grow(void *items, size_t *capacity, size_t size)
{
	*capacity = *capacity ? *capacity * 2 : 8;
	return reallocate(items, *capacity, size);
}
