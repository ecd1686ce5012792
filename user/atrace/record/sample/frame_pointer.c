// SPDX-License-Identifier: MIT
/*
 * A frame pointer points just below its function's return address, which lies above the local
 * variables. What alloca() took in between may still hold the return addresses of earlier calls.
 */
#include "atrace/record/sample/frame_pointer.h"

#define WORD sizeof(uint64_t)
#define PROLOGUE_BYTES 48
#define MAX_CANDIDATES 8

/* How well a word suits as the function's return address; the last is best. */
enum fit {
	FIT_NO_CALL,
	FIT_SOME_CALL, /* through a pointer or the PLT, or of a function that jumped to ours */
	FIT_CALLS_OURS,
};

static enum fit judge(const struct space *space, uint64_t pc, const struct module *module,
		      uint64_t function)
{
	const struct mapping *mapping = space_find(space, pc);
	uint64_t address = mapping ? mapping_address(mapping, pc) : 0;
	int32_t distance;
	uint8_t code[7];

	if (!mapping || !module_read(mapping->module, address - sizeof(code), code, sizeof(code)))
		return FIT_NO_CALL;
	if (code[sizeof(code) - 5] == 0xe8) {
		memcpy(&distance, code + sizeof(code) - sizeof(distance), sizeof(distance));
		if (mapping->module == module && address + distance == function)
			return FIT_CALLS_OURS;
		return FIT_SOME_CALL;
	}
	/* An indirect call is FF with 2 in the middle bits of the next byte. */
	for (size_t i = 0; i + 1 < sizeof(code); i++) {
		if (code[i] == 0xff && (code[i + 1] >> 3 & 7) == 2)
			return FIT_SOME_CALL;
	}
	return FIT_NO_CALL;
}

/* What the function's prologue subtracts from rsp. */
static uint64_t local_bytes(const struct module *module, uint64_t function)
{
	uint8_t code[PROLOGUE_BYTES + 8];
	uint32_t bytes;

	if (!module_read(module, function, code, sizeof(code)))
		return 0;
	for (size_t i = 0; i < PROLOGUE_BYTES; i++) {
		if (memcmp(code + i, "\x48\x83\xec", 3) == 0)
			return code[i + 3] & 0x7f;
		if (memcmp(code + i, "\x48\x81\xec", 3) == 0) {
			memcpy(&bytes, code + i + 3, sizeof(bytes));
			return bytes;
		}
	}
	return 0;
}

void frame_pointer_guess(struct registers *registers, const struct stack *stack,
			 const struct space *space, const struct module *module, uint64_t address)
{
	uint64_t function = module_function(module, address), pc;
	uint64_t at = registers->values[REGISTER_SP] + local_bytes(module, function);
	enum fit best = FIT_NO_CALL;
	int candidates = 0;

	/* The ABI aligns it. */
	for (at += -at % (2 * WORD); best < FIT_CALLS_OURS && candidates < MAX_CANDIDATES &&
				     stack_read(stack, at + WORD, &pc);
	     at += 2 * WORD) {
		enum fit fit = judge(space, pc, module, function);

		candidates += fit != FIT_NO_CALL;
		if (fit <= best)
			continue;
		best = fit;
		registers->values[REGISTER_FP] = at;
		registers->known |= 1 << REGISTER_FP;
	}
}
