/* SPDX-License-Identifier: MIT */
/* Command queues, and the commands on them whose times are still to be read. */
#ifndef ATRACE_HOOKS_OPENCL_QUEUE_H
#define ATRACE_HOOKS_OPENCL_QUEUE_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "atrace/hooks/hook.h"

/* The next layer, or the driver. */
extern const cl_icd_dispatch *next;

struct command {
	struct command *later;
	cl_event event; /* retained */
	uint32_t label;
	int64_t correlation;
	int64_t called, returned;
	int64_t bytes; /* 0 if unknown */
};

/* Puts our versions of what creates and inspects queues in @layer. */
void queues_intercept(cl_icd_dispatch *layer);

/* Takes a copy of @command, and its reference to the event. */
void queue_add(cl_command_queue handle, const struct command *command);

/* Records the commands that have ended, on every queue. */
void queues_collect(void);

#endif
