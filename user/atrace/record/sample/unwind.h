/* SPDX-License-Identifier: MIT */
/* From a thread's registers and a copy of its stack to a numbered stack of names in the file. */
#ifndef ATRACE_RECORD_SAMPLE_UNWIND_H
#define ATRACE_RECORD_SAMPLE_UNWIND_H

#include "atrace/record/recorder.h"
#include "atrace/record/sample/rules.h"
#include "atrace/record/sample/space.h"

/* What is known of one instruction. */
struct place {
	uint32_t label;
	struct rules rules;
};

/* Set @recorder, and the rest to zeros. */
struct unwinder {
	struct recorder *recorder;
	VECTOR(struct place) places;
	struct map stacks; /* a stack and a label -> the stack with that on top */
};

void unwinder_free(struct unwinder *unwinder);

uint32_t unwind(struct unwinder *unwinder, const struct space *space, struct registers registers,
		const struct stack *stack);

/* Stack @caller, which is 0 for none, with a made-up function on top. */
uint32_t stack_with(struct unwinder *unwinder, uint32_t caller, const char *name);

#endif
