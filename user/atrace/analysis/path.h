/* SPDX-License-Identifier: MIT */
/* The critical path: at each moment of a window, the one thing that its end was waiting for. */
#ifndef ATRACE_ANALYSIS_PATH_H
#define ATRACE_ANALYSIS_PATH_H

#include "atrace/analysis/collectives.h"

enum segment_kind {
	SEGMENT_HOST,
	SEGMENT_DEVICE,
	SEGMENT_LAUNCH, /* from a call's return to the start of its work */
	SEGMENT_WAIT,
	SEGMENT_KINDS,
};

struct segment {
	int64_t start, end;
	const char *name; /* the trace owns it */
	uint32_t slice; /* that ran, launched or blocked; may be NONE */
	uint32_t rank; /* NONE if it belongs to none */
	enum segment_kind kind;
	const struct state *state; /* set if the kernel says why the thread did not run */
};

/* A host call on the path that blocked until the device had done some work. */
struct stall {
	uint32_t call;
	int64_t until;
};

struct path {
	int64_t start, end;
	VECTOR(struct segment) segments; /* in order, with no gap or overlap, and none empty */
	VECTOR(struct stall) stalls;
};

/*
 * The window is the whole trace if @step is NULL, else every rank's step of that name with the
 * work that it launched. Returns -ENOENT if there is none. Call path_free() either way.
 */
int path_find(struct path *path, const struct trace *trace, const struct collectives *collectives,
	      const char *step);
void path_free(struct path *path);

/* Whether @step is called @name, in full or by the number after its '#'. */
bool step_is_named(const struct trace *trace, const struct step *step, const char *name);

/* For each slice, how long the path runs in it and not in one inside it. free() the result. */
int64_t *path_time_by_slice(const struct path *path, const struct trace *trace);

/* path_sheet.c. Call sheet_free() on each. */
const char *segment_kind_name(enum segment_kind kind);
void path_fill_segments(const struct path *path, const struct trace *trace, struct sheet *sheet);
void path_fill_kinds(const struct path *path, struct sheet *sheet);
void path_fill_names(const struct path *path, struct sheet *sheet);

#endif
