// SPDX-License-Identifier: MIT
/* Puts trampolines near a binary, and jumps to them into it. No thread is running its code yet. */
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "atrace/instrument/inject/inject.h"

#define REACH (INT32_MAX - (16 << 20))
#define SEARCH_STEP (4 << 20)

struct area *areas;

static void *map_memory(uintptr_t address, size_t size, int flags)
{
	void *memory = mmap((void *)address, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* Below the binary if possible; else as far above as can be, since the heap grows from its end. */
static uint8_t *map_near(intptr_t low, intptr_t high, intptr_t size)
{
	intptr_t lowest = MAX(high - REACH, 1 << 20), highest = (low + REACH - size) & -PAGE_BYTES;
	uint8_t *code = map_memory(0, size, 0);

	if (!code || ((intptr_t)code >= lowest && (intptr_t)code <= highest))
		return code;
	munmap(code, size);
	code = NULL;
	for (intptr_t at = (low - size) & -PAGE_BYTES; !code && at >= lowest; at -= SEARCH_STEP)
		code = map_memory(at, size, MAP_FIXED_NOREPLACE);
	for (intptr_t at = highest; !code && at >= high; at -= SEARCH_STEP)
		code = map_memory(at, size, MAP_FIXED_NOREPLACE);
	errno = ENOMEM;
	return code;
}

static bool link_code(const struct area *area)
{
	const uint32_t *links = image_links(area->image);

	for (uint32_t i = 0; i < area->image->link_count; i++) {
		uint8_t *field = area->code + (links[i] & ~LINK_ABSOLUTE);
		int32_t stored;
		int64_t value;

		memcpy(&stored, field, sizeof(stored));
		value = stored + area->bias;
		if (links[i] & LINK_ABSOLUTE) {
			memcpy(field, &value, sizeof(value));
			continue;
		}
		value -= (intptr_t)area->code;
		if (value != (int32_t)value) {
			errno = ERANGE;
			return false;
		}
		memcpy(field, &value, sizeof(stored));
	}
	return true;
}

static bool is_as_analysed(const struct image *image, uintptr_t bias)
{
	const struct image_patch *patches = image_patches(image);

	for (uint32_t i = 0; i < image->range_count; i++) {
		const struct image_range *range = &image_ranges(image)[i];
		uintptr_t first = (bias + range->low) & -PAGE_BYTES;

		/* This fails unless it is all mapped. */
		if (msync((void *)first, bias + range->high - first, MS_ASYNC))
			return false;
	}
	for (uint32_t i = 0; i < image->patch_count; i++) {
		if (memcmp((void *)(bias + patches[i].jump_at), &patches[i].expected,
			   sizeof(patches[i].expected)) != 0)
			return false;
	}
	return true;
}

/* It calls nothing, since the binary may be libc, with a jump half written. */
static void write_jump(const struct area *area, const struct image_patch *patch)
{
	volatile uint8_t *jump = (void *)(area->bias + patch->jump_at);
	volatile uint8_t *door = (void *)(area->bias + patch->address);
	uint32_t distance = (uintptr_t)area->code + patch->to - (uintptr_t)(jump + 5);

	jump[0] = 0xe9;
	for (int i = 0; i < 4; i++)
		jump[1 + i] = distance >> 8 * i;
	if (door != jump) {
		door[0] = 0xeb;
		door[1] = jump - (door + 2);
	}
}

static bool protect(const struct area *area, bool for_writing)
{
	bool is_done = true;

	for (uint32_t i = 0; i < area->image->range_count; i++) {
		const struct image_range *range = &image_ranges(area->image)[i];
		uintptr_t first = (area->bias + range->low) & -PAGE_BYTES;
		int write = for_writing || range->is_writable ? PROT_WRITE : 0;

		is_done &= !mprotect((void *)first, area->bias + range->high - first,
				     PROT_READ | PROT_EXEC | write);
	}
	return is_done;
}

static bool write_jumps(const struct area *area)
{
	bool may_write = protect(area, true);
	int error = errno;

	for (uint32_t i = 0; may_write && i < area->image->patch_count; i++)
		write_jump(area, &image_patches(area->image)[i]);
	protect(area, false);
	errno = error;
	return may_write;
}

/*
 * The loader also reports a binary as closed at exit, while threads may still run in it. That
 * another has taken its place is the only proof that it has gone.
 */
static void release_replaced(uintptr_t low, uintptr_t high)
{
	for (struct area *area = areas; area; area = area->next) {
		size_t size = area->code_size;

		if (!size || area->bias + area->image->low >= high ||
		    area->bias + area->image->high <= low)
			continue;
		__atomic_store_n(&area->code_size, 0, __ATOMIC_RELEASE);
		munmap(area->code, size);
		munmap(area->records, unwind_size(area->image));
		munmap((void *)area->image, image_size(area->image));
	}
}

static struct area *unused_area(void)
{
	static struct area *fresh, *last;

	for (struct area *area = areas; area; area = area->next) {
		if (!area->code_size)
			return area;
	}
	if (fresh == last) {
		fresh = map_memory(0, PAGE_BYTES, 0);
		last = fresh ? fresh + PAGE_BYTES / sizeof(*fresh) : NULL;
	}
	if (!fresh)
		return NULL;
	fresh->next = areas;
	__atomic_store_n(&areas, fresh, __ATOMIC_RELEASE);
	return fresh++;
}

static bool fill(struct area *area, void (*probe)(void))
{
	const struct image *image = area->image;

	memcpy(area->code, image_code(image), image->code_size);
	memcpy(area->code, &probe, sizeof(probe));
	return link_code(area) &&
	       mprotect(area->code, image->code_size, PROT_READ | PROT_EXEC) == 0 &&
	       write_jumps(area);
}

struct area *area_install(const struct image *image, uintptr_t bias, void (*probe)(void))
{
	struct area *area;
	int error;

	if (!is_as_analysed(image, bias)) {
		errno = ENOEXEC;
		return NULL;
	}
	release_replaced(bias + image->low, bias + image->high);
	area = unused_area();
	if (!area)
		return NULL;
	area->image = image;
	area->bias = bias;
	area->records = map_memory(0, unwind_size(image), MAP_NORESERVE);
	area->code = map_near(bias + image->low, bias + image->high, image->code_size);
	if (area->records && area->code && fill(area, probe)) {
		__atomic_store_n(&area->code_size, image->code_size, __ATOMIC_RELEASE);
		return area;
	}
	error = errno;
	if (area->records)
		munmap(area->records, unwind_size(image));
	if (area->code)
		munmap(area->code, image->code_size);
	errno = error;
	return NULL;
}
