/* SPDX-License-Identifier: MIT */
/*
 * How a trace is laid out for viewers. They need the slices of a track to nest, and lose or cut
 * those that partly overlap, so a track is spread over as many lanes as it takes.
 */
#ifndef ATRACE_EXPORT_LAYOUT_H
#define ATRACE_EXPORT_LAYOUT_H

#include "atrace/model/trace.h"

#define PATH_CATEGORY "critical_path"
#define PATH_TITLE "Critical path"

struct lane {
	uint32_t track;
	uint32_t number; /* within its track, from 0 */
	uint32_t process; /* numbered from 0 across all ranks */
	VECTOR(uint32_t) slices; /* by start; they nest */
};

struct layout {
	const struct trace *trace;
	VECTOR(struct lane) lanes; /* by track; each has one at least */
	VECTOR(uint32_t) processes; /* the first track of each */
	uint32_t *first_lanes; /* by track */
	/* By slice. The critical path of an earlier export is left out, and has the lane NONE. */
	uint32_t *slice_lanes, *depths;
	VECTOR(struct flow) arrows; /* the trace's flows, and every launch */
};

void layout_compute(struct layout *layout, const struct trace *trace);
void layout_free(struct layout *layout);

/* Both return a name that is valid until @buffer changes. */
const char *layout_process_name(const struct layout *layout, uint32_t process, struct text *buffer);
const char *layout_lane_name(const struct layout *layout, uint32_t lane, struct text *buffer);

/* A slice's args as a JSON object, with the mark of the critical path if asked; or nothing. */
void append_slice_args(struct text *out, const struct trace *trace, uint32_t slice, bool on_path);

#endif
