/* SPDX-License-Identifier: MIT */
/* One step up a call stack, by the rules that libdw reads from .eh_frame. */
#ifndef ATRACE_RECORD_SAMPLE_RULES_H
#define ATRACE_RECORD_SAMPLE_RULES_H

#include "atrace/record/sample/module.h"

/* As DWARF numbers those of x86-64. */
enum {
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_PC = 16,
	REGISTERS,
};

struct registers {
	uint64_t values[REGISTERS];
	uint32_t known; /* a bit for each */
};

/* A copy of a thread's stack. */
struct stack {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
};

struct operation {
	uint8_t code;
	uint64_t first, second;
};

/* How to get the caller's registers at some instruction. One filled with zeros has no rules. */
struct rules {
	/* Expressions, each ended by code 0 and what it yields: the CFA first, then registers. */
	struct operation *program;
	uint32_t length;
	/* Nearly all only add offsets, and need no interpreter. */
	bool is_plain;
	uint8_t cfa_register;
	uint32_t saved; /* a bit for each register that has an offset */
	int32_t cfa_offset, offsets[REGISTERS];
	bool is_outermost;
	bool is_signal_frame; /* so the caller's pc is not a return address */
	bool needs_fp;
};

void rules_find(struct rules *rules, const struct module *module, uint64_t address);

/* Returns false if something that it needs is not known. */
bool rules_apply(const struct rules *rules, struct registers *registers, const struct stack *stack);

bool stack_read(const struct stack *stack, uint64_t address, uint64_t *value);

#endif
