/* SPDX-License-Identifier: MIT */
/*
 * Reading what `atrace record` wrote. The file is one rank, whose times are on CLOCK_MONOTONIC
 * until trace_finish(); its file_base_ns is what to add to those for the time of day.
 */
#ifndef ATRACE_FORMATS_RECORDING_H
#define ATRACE_FORMATS_RECORDING_H

#include "atrace/formats/input.h"
#include "atrace/model/build.h"
#include "atrace/wire/event.h"

/* A host slice that names the device work of @correlation. */
struct recording_link {
	int64_t correlation;
	uint32_t slice;
};

struct recording {
	struct trace *trace;
	/* Nothing before this was kept, so an end without its beginning is no fault. Often 0. */
	int64_t kept_from;
	int64_t last_time; /* the latest so far on the host's clock */
	/* Whole by the time of recording_part.end. A slice may submit and await any number of jobs. */
	VECTOR(struct recording_link) submits, awaits;
};

/* Fills the trace's last rank. Returns 0, or -EINVAL with the reason in @error. */
int recording_read(struct trace *trace, struct input *input, struct text *error);

/*
 * Reads a range of event types, and of chunk types. Each has a line in recording_parts.c. The file
 * is not to be trusted; but an event's @time is from 0 to MAX_TIME_NS, and any label may be looked
 * up. Any function may be NULL.
 */
struct recording_part {
	uint32_t first_type, last_type;
	size_t state_size; /* it gets that many zeros for each file */
	/* In the order of the file. Times on a device's clock are still as they were emitted. */
	void (*event)(struct recording *recording, void *state, const struct event *event);
	void (*chunk)(struct recording *recording, void *state, uint32_t type, const void *payload,
		      size_t length);
	/* All is read, and clocks are fitted: the last chance to add slices. */
	void (*end)(struct recording *recording, void *state);
	/* After trace_end_rank(), so slices have parents and launchers. Frees what @state holds. */
	void (*finish)(struct recording *recording, void *state);
};

/* Ended by NULL. */
extern const struct recording_part *const recording_parts[];

/* With ids in trace.strings. */
struct recording_label {
	enum slice_kind kind;
	uint32_t name, category;
};

/* An unknown label is empty. */
struct recording_label recording_label(const struct recording *recording, uint32_t label);

/* The track of a thread, which is added if new. */
uint32_t recording_thread(struct recording *recording, uint32_t pid, uint32_t tid);

/*
 * Takes an event of a type below EVENT_FIRST_PROBE as if the file had it. For EVENT_SLICE, returns
 * the slice, or NONE if it was impossible or before the ring. A slice on a device's clock moves to
 * the host's when the clocks are fitted, or at once if they have been.
 */
uint32_t recording_add(struct recording *recording, const struct event *event);

/* @time of @clock on the host's clock. Only once the clocks are fitted. */
int64_t recording_host_time(struct recording *recording, uint32_t clock, int64_t time);

#endif
