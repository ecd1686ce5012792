/* SPDX-License-Identifier: MIT */
/* Narrowing a trace to one request of a distributed trace. */
#ifndef ATRACE_MODEL_FOCUS_H
#define ATRACE_MODEL_FOCUS_H

#include "atrace/model/trace.h"

/*
 * Keeps the slices whose "traceparent" arg has @trace_id, what they hold, the device work that
 * those launched or waited for, and what their threads did meanwhile. Needs KEEP_ARGS. Returns
 * false, having changed nothing, if no slice has that id.
 */
bool trace_focus(struct trace *trace, const char *trace_id);

#endif
