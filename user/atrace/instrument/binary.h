/* SPDX-License-Identifier: MIT */
/* An x86-64 program or library, as its file has it. Addresses are those it was linked at. */
#ifndef ATRACE_INSTRUMENT_BINARY_H
#define ATRACE_INSTRUMENT_BINARY_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "atrace/model/memory.h"

struct segment {
	uint32_t address, size; /* of the part that is in the file */
	uint64_t offset;
	uint32_t flags;
};

struct symbol {
	uint32_t address;
	bool has_size;
	const char *name;
};

struct extent {
	uint32_t start, end;
};

struct binary {
	const uint8_t *bytes;
	size_t size;
	Elf *elf;
	bool is_fixed; /* not position independent */
	bool restarts_sequences; /* has code that the kernel knows by its address */
	bool relocates_text;
	const char *interpreter; /* NULL for a static executable and for most libraries */
	uint32_t entry;
	struct extent memory, code;
	uint32_t eh_frame; /* 0 if there is none */
	struct extent relocations;
	char build_id[2 * 32 + 1]; /* "" if there is none */
	VECTOR(struct segment) segments;
	VECTOR(struct extent) stubs; /* the PLTs */
	VECTOR(struct symbol) symbols; /* of functions, by address, the best name first */
};

/* Borrows @bytes. Returns NULL, or why the file is of no use. Call binary_close() either way. */
const char *binary_open(struct binary *binary, const void *bytes, size_t size);
void binary_close(struct binary *binary);

const struct segment *binary_segment(const struct binary *binary, uint64_t address);

/* The bytes from @address to the end of its segment; NULL, with none @left, if it has none. */
const uint8_t *binary_at(const struct binary *binary, uint64_t address, size_t *left);

/* The first of the symbols at @address, or NULL. */
const struct symbol *binary_symbol(const struct binary *binary, uint32_t address);

static inline bool extent_has(struct extent extent, uint64_t address)
{
	return address >= extent.start && address < extent.end;
}

#endif
