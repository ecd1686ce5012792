/* SPDX-License-Identifier: MIT */
/* The walk back along the critical path, for path.c and path_states.c. */
#ifndef ATRACE_ANALYSIS_WALK_H
#define ATRACE_ANALYSIS_WALK_H

#include "atrace/analysis/causes.h"
#include "atrace/analysis/path.h"

struct walk {
	const struct trace *trace;
	const struct collectives *collectives;
	struct causes causes;
	struct path *path;
	bool *entered; /* by slice */
	int64_t now;
	/* Where we are: in an activity, or else on a host track, or else nowhere. */
	uint32_t activity, track;
	uint32_t rank;
};

/* Adds a segment from @time to now, if that is any. A NULL @name means the slice's. */
void walk_back(struct walk *walk, int64_t time, enum segment_kind kind, uint32_t slice,
	       const char *name);
bool walk_can_enter(const struct walk *walk, uint32_t slice);
void walk_enter(struct walk *walk, uint32_t id);
void walk_to_track(struct walk *walk, uint32_t track);
/* False unless slice @id is a collective that waited for another rank. */
bool walk_to_straggler(struct walk *walk, uint32_t id, enum segment_kind kind);

/*
 * Makes a move on a thread that was in @state, and since @since in slice @running, just before now.
 */
void walk_state(struct walk *walk, const struct state *state, uint32_t running, int64_t since);

#endif
