/* SPDX-License-Identifier: MIT */
/*
 * Where the probes of a binary go, and which instructions must move to a trampoline to make room.
 * It holds numbers only, and is cached as it is: raise PLAN_VERSION with any change to the analysis.
 */
#ifndef ATRACE_INSTRUMENT_PLAN_H
#define ATRACE_INSTRUMENT_PLAN_H

#include "atrace/instrument/binary.h"
#include "atrace/model/map.h"

#define PLAN_VERSION 1

#define JUMP_BYTES 5
#define SHORT_JUMP_BYTES 2

enum refusal {
	ELIGIBLE,
	REFUSE_UNDECODABLE,
	REFUSE_DATA,
	REFUSE_SHARED,
	REFUSE_SPLIT_INSTRUCTION,
	REFUSE_RUNS_ON,
	REFUSE_INDIRECT_JUMP,
	REFUSE_EXCEPTION_TABLE,
	REFUSE_NOT_CALLED,
	REFUSE_NO_FRAME,
	REFUSE_NO_ROOM,
	REFUSALS,
};

enum instruction_kind {
	INSN_PLAIN,
	INSN_FILLER, /* a nop */
	INSN_CALL,
	INSN_CALL_INDIRECT,
	INSN_BRANCH, /* conditional */
	/* Control never passes from the rest to the next instruction. */
	INSN_JUMP,
	INSN_JUMP_INDIRECT,
	INSN_RETURN,
	INSN_TRAP,
};

struct span {
	uint32_t first, count;
};

struct plan_function {
	uint32_t address;
	uint32_t instructions;
	uint32_t refusal;
	struct span moves, probes, loops;
};

/* An instruction that runs in the trampoline. A function's are in order of address. */
struct plan_move {
	uint32_t address;
	uint32_t target; /* of a direct jump, branch or call */
	uint32_t target_move; /* among the function's, if the target moves too; else NONE */
	/* Control can still arrive at @address, so a jump to the trampoline goes here; else 0. */
	uint32_t jump_at; /* if it is not @address, a short jump from there leads to it */
	uint8_t length;
	uint8_t kind;
	uint8_t relative_at; /* where its displacement from rip is, or 0 */
	uint8_t detail; /* a branch's condition code; where an indirect call's ModRM is */
};

enum probe_moment {
	ON_ARRIVAL, /* from the instruction before or from a caller, but not by a jump */
	ON_LEAVING, /* as the instruction jumps or returns */
};

/* A function's are in the order of their moves, and then of firing. */
struct plan_probe {
	uint32_t move; /* among the function's */
	uint32_t loop; /* among the function's, or NONE for the function itself */
	uint16_t moment;
	uint16_t is_exit;
};

struct plan_loop {
	uint32_t address;
	uint32_t parent; /* an earlier loop of the function, or NONE */
};

struct plan {
	VECTOR(struct plan_function) functions; /* by address */
	VECTOR(struct plan_move) moves;
	VECTOR(struct plan_probe) probes;
	VECTOR(struct plan_loop) loops;
};

void plan_make(struct plan *plan, const struct binary *binary, bool with_loops);
/* The same, from the user's cache if it is there, and into it if not. */
void plan_get(struct plan *plan, const struct binary *binary, bool with_loops);
void plan_free(struct plan *plan);

const char *refusal_text(enum refusal refusal);

static inline bool kind_falls_through(enum instruction_kind kind)
{
	return kind < INSN_JUMP;
}

static inline bool kind_is_call(enum instruction_kind kind)
{
	return kind == INSN_CALL || kind == INSN_CALL_INDIRECT;
}

#endif
