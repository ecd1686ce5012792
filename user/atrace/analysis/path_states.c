// SPDX-License-Identifier: MIT
/* The critical path through a thread whose scheduling was recorded, where nothing is guessed. */
#include <sys/param.h>

#include "atrace/analysis/walk.h"

/* How far out from the innermost slice to look for one that awaited a device. */
#define REACH 4

static void add_wait(struct walk *walk, int64_t time, const struct state *state, uint32_t running,
		     const char *name)
{
	size_t count = walk->path->segments.count;

	walk_back(walk, time, SEGMENT_WAIT, running, name);
	if (walk->path->segments.count > count)
		walk->path->segments.at[count].state = state;
}

/* The activity, not yet on the path, that the thread waited for, and in *@call the slice that did. */
static uint32_t find_awaited(const struct walk *walk, const struct state *state, uint32_t *call)
{
	const struct slice *slices = walk->trace->slices.at;
	uint32_t id = *call;

	if (walk_can_enter(walk, state->activity) &&
	    slices[state->activity].end > slices[state->slice].start)
		return state->activity;
	for (int out = 0; out < REACH && id != NONE; out++, id = slices[id].parent) {
		uint32_t activity = cause_of_return(&walk->causes, id);

		if (walk_can_enter(walk, activity)) {
			*call = id;
			return activity;
		}
	}
	return NONE;
}

/*
 * A lock's wait stays on the path as itself: what its holder did before taking it held nobody up.
 * Any other wait that a traced thread ended continues in that thread.
 */
static void walk_blocked(struct walk *walk, const struct state *state, uint32_t running,
			 int64_t since)
{
	const struct trace *trace = walk->trace;
	const struct slice *slice = &trace->slices.at[state->slice];

	if (running != NONE && slice_waits_for_lock(trace, &trace->slices.at[running])) {
		add_wait(walk, since, state, running, NULL);
	} else if (state->waker != NONE && slice->end == walk->now &&
		   !walk->entered[state->slice] && !state_waits_for_lock(trace, state)) {
		walk->entered[state->slice] = true;
		walk_to_track(walk, state->waker);
	} else {
		add_wait(walk, since, state, running, trace_string(trace, slice->name));
	}
}

/* A thread's first state takes no time, and says who started it. */
static void follow_parent(struct walk *walk, const struct state *state)
{
	const struct state *first = state - 1;

	if (state == walk->trace->states.at || first->thread != state->thread ||
	    first->waker == NONE || walk->entered[first->slice] ||
	    walk->trace->slices.at[first->slice].start != walk->now)
		return;
	walk->entered[first->slice] = true;
	walk_to_track(walk, first->waker);
}

void walk_state(struct walk *walk, const struct state *state, uint32_t running, int64_t since)
{
	const struct trace *trace = walk->trace;
	const struct slice *slices = trace->slices.at;
	uint32_t call = running, awaited = find_awaited(walk, state, &call);
	bool spins = awaited != NONE && call != NONE && slices[call].kind == SLICE_RUNTIME;

	if (running != NONE && slice_communicates(trace, &slices[running]) &&
	    walk_to_straggler(walk, running, SEGMENT_HOST))
		return;
	if (awaited != NONE && slices[awaited].end >= walk->now) {
		if (call != NONE)
			*vector_add(&walk->path->stalls) = (struct stall){ call, walk->now };
		walk_enter(walk, awaited);
		return;
	}
	since = MAX(since, slices[state->slice].start);
	if (awaited != NONE)
		since = MAX(since, slices[awaited].end);

	if (state->kind == STATE_RUNNING)
		walk_back(walk, since, spins ? SEGMENT_WAIT : SEGMENT_HOST, running,
			  running == NONE ? "(running)" : NULL);
	else if (state->kind == STATE_QUEUED)
		add_wait(walk, since, state, running, state->who ? "(run queue)" : "(waking up)");
	else if (awaited != NONE && !state_waits_for_lock(trace, state))
		add_wait(walk, since, state, call, call == NONE ? "(waking up)" : NULL);
	else
		walk_blocked(walk, state, running, since);
	if (walk->track == state->thread)
		follow_parent(walk, state);
}
