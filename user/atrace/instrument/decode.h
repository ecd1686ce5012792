/* SPDX-License-Identifier: MIT */
/* The little that the analysis needs to know of an instruction. Only this part sees Zydis. */
#ifndef ATRACE_INSTRUMENT_DECODE_H
#define ATRACE_INSTRUMENT_DECODE_H

#include "atrace/instrument/plan.h"

enum operand_use {
	OPERAND_NONE,
	OPERAND_BRANCH, /* goes to @operand */
	OPERAND_ADDRESS, /* computes it from rip */
	OPERAND_MEMORY, /* reads or writes it, from rip */
	OPERAND_CONSTANT, /* has it as an immediate, which may or may not be an address */
};

struct decoded {
	uint32_t address;
	uint32_t operand;
	uint8_t use;
	uint8_t length, kind, relative_at, detail; /* as in struct plan_move */
	bool is_fixed; /* works only where it is */
	bool is_landing; /* endbr64 */
};

bool decode(const uint8_t *bytes, size_t left, uint32_t address, struct decoded *out);

/* Where the destination of an indirect jump comes from. */
enum jump_origin {
	ORIGIN_UNKNOWN,
	ORIGIN_SUM, /* a base plus an offset, as from a relative jump table */
	ORIGIN_TABLE, /* an indexed load from a constant address */
	ORIGIN_FIELD, /* a load without an index: a function pointer */
};

/* @addresses has the jump, then the instructions that come before it, going back. */
enum jump_origin decode_jump_origin(const struct binary *binary, const uint32_t *addresses,
				    size_t count, uint32_t *table);

#endif
