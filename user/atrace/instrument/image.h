/* SPDX-License-Identifier: MIT */
/*
 * What passes between the launcher and the library that patches a program from inside. The library
 * sends a request for each binary that is loaded, and gets an image of its trampolines.
 */
#ifndef ATRACE_INSTRUMENT_IMAGE_H
#define ATRACE_INSTRUMENT_IMAGE_H

#include <stddef.h>
#include <stdint.h>

/*
 * Four hexadecimal numbers with colons: what ends the socket's name, a secret for requests, one for
 * replies, and the measures. Anyone can see the name, and take it once the launcher has gone.
 */
#define INSTRUMENT_VARIABLE "ATRACE_INSTRUMENT"
#define INSTRUMENT_SOCKET "atrace-instrument-%llx"

#define PROBE_LIBRARY "libatrace-probe.so"
#define AUDIT_LIBRARY "libatrace-loads.so"

/* Says only that the thread is still running. */
#define SITE_HEARTBEAT 0
#define MAX_SITES (1 << 27)
/* Before an entry or exit, a cell with this in its site holds a reading: three bits say of what. */
#define SITE_READING MAX_SITES
#define READING_SHIFT 24
#define READING_MASK ((UINT64_C(1) << (32 + READING_SHIFT)) - 1)

enum request_kind {
	REQUEST_IMAGE, /* comes with the binary, and a socket to reply on */
	REQUEST_PLACED,
	REQUEST_FAILED,
	REQUEST_COST,
};

struct request {
	uint64_t secret;
	uint32_t kind;
	uint32_t pid;
	uint32_t module; /* as in the image */
	int32_t error;
	uint64_t bias, area; /* where the binary and its trampolines are */
	uint64_t cost_ps; /* of an entry and an exit */
	char name[256];
};

/* A jump to write into the binary. */
struct image_patch {
	uint32_t address;
	uint32_t jump_at; /* as in struct plan_move */
	uint32_t to; /* in the code */
	uint32_t expected; /* at @jump_at, if the binary in memory is the one that was analysed */
};

/* A segment of the binary that holds code. */
struct image_range {
	uint32_t low, high;
	uint32_t is_writable;
};

/* From @offset in the code, things stand as they would at @address, with @depth more on the stack. */
struct image_row {
	uint32_t offset;
	uint32_t address;
	uint32_t depth;
};

/* A link is the offset of 32 bits in the code that count from it to the binary; or of 64 that don't. */
#define LINK_ABSOLUTE (1U << 31)

/* The rows, ranges, patches, links and code follow. The code opens with the probe's address. */
struct image {
	uint32_t module;
	uint32_t low, high; /* all that the binary maps */
	uint32_t row_count, range_count, patch_count, link_count, code_size;
	struct image_row rows[];
};

static inline const struct image_range *image_ranges(const struct image *image)
{
	return (const void *)(image->rows + image->row_count);
}

static inline const struct image_patch *image_patches(const struct image *image)
{
	return (const void *)(image_ranges(image) + image->range_count);
}

static inline const uint32_t *image_links(const struct image *image)
{
	return (const void *)(image_patches(image) + image->patch_count);
}

static inline const uint8_t *image_code(const struct image *image)
{
	return (const void *)(image_links(image) + image->link_count);
}

static inline size_t image_size(const struct image *image)
{
	return image_code(image) + image->code_size - (const uint8_t *)image;
}

static inline const struct image_row *image_row_at(const struct image *image, uint32_t offset)
{
	size_t low = 0, high = image->row_count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (image->rows[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return &image->rows[low];
}

#endif
