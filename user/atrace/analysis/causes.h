/* SPDX-License-Identifier: MIT */
/* What each piece of work had to wait for. Answers are slices, or NONE. */
#ifndef ATRACE_ANALYSIS_CAUSES_H
#define ATRACE_ANALYSIS_CAUSES_H

#include "atrace/model/trace.h"

typedef VECTOR(uint32_t) slice_list;

struct causes {
	const struct trace *trace;
	/* Activities, by track */
	slice_list *by_end, *by_launch;
	/* By rank, each in order of end */
	slice_list *activities, *host_work;
	struct map overlapped; /* activity -> the one before on its track, if it ends during it */
	struct map awaited; /* activity -> the last to end of those that its stream waited for */
	struct map waits; /* host call -> its entry in trace.waits */
	struct map completed; /* host slice -> the last to end of those that it is known to await */
	struct map launched; /* host call -> the last to end of its activities */
};

void causes_index(struct causes *causes, const struct trace *trace);
void causes_free(struct causes *causes);

/* The activity that held up the start of @activity; NONE if its launch did, or nothing known. */
uint32_t cause_of_activity(const struct causes *causes, uint32_t activity);

/* The activity for which @call, a runtime call or a slice in trace.completions, blocked. */
uint32_t cause_of_return(const struct causes *causes, uint32_t call);

/* The last work of another thread of the rank to end after @from and no later than @until. */
uint32_t cause_of_waking(const struct causes *causes, uint32_t track, int64_t from, int64_t until);

/* The last state of @thread to start before @time, or NULL. */
const struct state *state_before(const struct trace *trace, uint32_t thread, int64_t time);

static inline bool slice_waits_for_lock(const struct trace *trace, const struct slice *slice)
{
	return strcmp(trace_string(trace, slice->category), "lock") == 0;
}

static inline bool state_waits_for_lock(const struct trace *trace, const struct state *state)
{
	return strcmp(trace_string(trace, state->reason), "lock") == 0;
}

static inline bool slice_is_tile_job(const struct trace *trace, const struct slice *slice)
{
	return kind_is_activity(slice->kind) &&
	       strcmp(trace_string(trace, slice->category), "tile") == 0;
}

#endif
