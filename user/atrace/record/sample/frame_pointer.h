/* SPDX-License-Identifier: MIT */
/* /proc tells only a blocked thread's sp and pc, and some functions are unwound by rbp. */
#ifndef ATRACE_RECORD_SAMPLE_FRAME_POINTER_H
#define ATRACE_RECORD_SAMPLE_FRAME_POINTER_H

#include "atrace/record/sample/rules.h"
#include "atrace/record/sample/space.h"

/* For the function around @address in @module. If nothing fits, rbp stays unknown. */
void frame_pointer_guess(struct registers *registers, const struct stack *stack,
			 const struct space *space, const struct module *module, uint64_t address);

#endif
