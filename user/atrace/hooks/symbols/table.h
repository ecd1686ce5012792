/* SPDX-License-Identifier: MIT */
/*
 * Tracing a dynamic symbol takes two libraries. The auditor (audit.c) sees each object before it is
 * relocated, and points the chosen entries of its symbol table at stubs. So every way of finding
 * the function leads to the stub: PLT, GOT, dlsym(), any version, any scope. The stubs are in a
 * preloaded library (stubs.S and calls.c), since an auditor lives in a namespace of its own.
 */
#ifndef ATRACE_HOOKS_SYMBOLS_TABLE_H
#define ATRACE_HOOKS_SYMBOLS_TABLE_H

#define SYMBOL_SLOTS 4096
#define STUB_SIZE 16

/* For the assembler: the size of struct symbol, and offsets in it and in struct call. */
#define SYMBOL_SIZE 48
#define SYMBOL_TARGET 0
#define SYMBOL_RESOLVER 8
#define SYMBOL_STUB 16
#define CALL_R14 0
#define CALL_R15 8
#define CALL_TARGET 16

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

/* One definition of a chosen name. */
struct symbol {
	uintptr_t target;
	uintptr_t resolver; /* of an indirect function, whose @target it finds */
	uintptr_t stub;
	const char *name; /* in its object's string table */
	const void *object; /* NULL if the slot is free */
	uint32_t label; /* 0 until it is first called */
	bool is_instant; /* its calls are counted, but not followed to their end */
};

/* The auditor writes here before the library that holds it is relocated. */
struct symbol_table {
	struct symbol slots[SYMBOL_SLOTS];
	bool has_left_out; /* for want of a slot, or of leave to write */
};
#endif

#endif
