/* SPDX-License-Identifier: MIT */
/*
 * How a reader fills a trace. For each file: trace_begin_rank(), then tracks and events in any
 * order with the file's own times, then trace_end_rank(). After the last, trace_finish().
 */
#ifndef ATRACE_MODEL_BUILD_H
#define ATRACE_MODEL_BUILD_H

#include "atrace/model/trace.h"

/* Limits that readers enforce. They keep ids and all arithmetic on times from overflowing. */
#define MAX_TIME_NS 4000000000000000000
#define MAX_DURATION_NS (30 * 86400 * INT64_C(1000000000))
#define MAX_STRINGS 16000000
#define MAX_SLICES 4000000000

/* The result is valid until the next rank begins. */
struct rank *trace_begin_rank(struct trace *trace, const char *path);

static inline struct rank *trace_last_rank(struct trace *trace)
{
	return &trace->ranks.at[trace->ranks.count - 1];
}

uint32_t trace_add_track(struct trace *trace, enum track_kind kind, uint32_t pid, uint32_t tid);

/* Returns a slice of no length, parent, launcher or correlation, valid until the next is added. */
static inline struct slice *trace_add_slice(struct trace *trace, uint32_t track,
					    enum slice_kind kind, uint32_t name, int64_t start)
{
	struct slice *slice = vector_add(&trace->slices);

	*slice = (struct slice){
		.start = start,
		.end = start,
		.correlation = NO_CORRELATION,
		.name = name,
		.type = name,
		.track = track,
		.parent = NONE,
		.launcher = NONE,
		.kind = kind,
	};
	trace->tracks.at[track].slice_count++;
	return slice;
}

/* Gives the newest slice its args and shape, which are ids in trace.details. */
void trace_describe_slice(struct trace *trace, uint32_t args, uint32_t shape);

/* Orders and nests the slices, links device work to host calls by correlation, and finds steps. */
void trace_end_rank(struct trace *trace);

/* Puts all ranks on one base. Returns -ERANGE as trace_shift_ranks() does. */
int trace_finish(struct trace *trace);

/* After that, makes one rank of each recording and the one other trace of its process. */
void trace_fuse_ranks(struct trace *trace);
/* Orders and nests every track's slices again, and extends the steps over their work. */
void trace_arrange(struct trace *trace);

#endif
