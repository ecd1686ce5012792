// SPDX-License-Identifier: MIT
/* Faults of PyTorch's tracer that leave the JSON valid. */
#include <sys/param.h>

#include "atrace/formats/chrome.h"

/* A ROCm kernel is taken to have overrun if it lasts this many times the gap to the next. */
#define OVERRUN_FACTOR 10

/* Work can outlast the recording, but not by this much. */
#define ENDLESS_FACTOR 10
#define ENDLESS_FROM_NS 1000000000

/* A start or an end that the device never stamped. Only a mark is left, as others refer to it. */
void chrome_drop_endless(struct chrome *chrome)
{
	struct trace *trace = chrome->trace;
	struct rank *rank = trace_last_rank(trace);
	const struct slice *session;
	int64_t limit;

	if (chrome->session == NONE)
		return;
	session = &trace->slices.at[chrome->session];
	limit = MAX(ENDLESS_FACTOR * slice_duration(session), ENDLESS_FROM_NS);
	if (chrome->longest_activity <= limit)
		return;
	for (size_t i = rank->first_slice; i < trace->slices.count; i++) {
		struct slice *slice = &trace->slices.at[i];

		if (kind_is_activity(slice->kind) && slice_duration(slice) > limit) {
			slice->kind = SLICE_DEVICE_ANNOTATION;
			slice->start = slice->end = MAX(slice->start, session->start);
			repair_note(rank->repairs, DROP_DURATION, NO_OFFSET);
		}
	}
}

/*
 * After a stall, ROCm can stamp a kernel's end long after later kernels of its stream have
 * finished, which a stream's order rules out. Slight overlaps are real, as are a graph's branches.
 */
static void clip_overruns(struct trace *trace, const struct track *track)
{
	struct slice *last = NULL;

	for (size_t i = 0; i < track->slice_count; i++) {
		struct slice *next = &trace->slices.at[track->slices[i]];

		if (!kind_is_activity(next->kind) || next->kind == SLICE_MEMORY)
			continue;
		if (last && last->end > next->end && last->start < next->start &&
		    last->correlation != next->correlation &&
		    slice_duration(last) / OVERRUN_FACTOR > next->start - last->start) {
			last->end = next->start;
			repair_note(trace_last_rank(trace)->repairs, REPAIR_OVERRUN, NO_OFFSET);
		}
		last = next;
	}
}

void chrome_clip_overruns(struct trace *trace)
{
	for (size_t i = trace_last_rank(trace)->first_track; i < trace->tracks.count; i++) {
		if (trace->tracks.at[i].kind == TRACK_DEVICE)
			clip_overruns(trace, &trace->tracks.at[i]);
	}
}

/* Where the calls of a track say that they belong. */
struct vote {
	uint32_t track;
	int64_t margin;
};

static void cast_vote(struct trace *trace, const struct slice *call, const struct slice *owner,
		      struct vote *vote)
{
	bool fits = owner->start <= call->start && call->start <= owner->end &&
		    trace->tracks.at[owner->track].pid == trace->tracks.at[call->track].pid;

	if (fits && vote->track == NONE)
		vote->track = owner->track;
	vote->margin += fits && vote->track == owner->track ? 1 : -1;
}

/* Indexes among the rank's slices. Listing them saves two passes over all the others. */
struct strays {
	VECTOR(uint32_t) calls;
};

static void list_strays(const struct chrome *chrome, struct strays *strays)
{
	const struct rank *rank = trace_last_rank(chrome->trace);
	const struct slice *slices = chrome->trace->slices.at + rank->first_slice;

	for (size_t i = 0; i < chrome->external_ids.count; i++) {
		if (chrome->kinds_on_track.at[slices[i].track - rank->first_track] ==
		    1 << SLICE_RUNTIME)
			*vector_add(&strays->calls) = i;
	}
}

static void collect_votes(struct chrome *chrome, const struct strays *strays, struct vote *votes)
{
	struct trace *trace = chrome->trace;
	const struct rank *rank = trace_last_rank(trace);
	const struct slice *slices = trace->slices.at + rank->first_slice;
	const uint32_t *external_ids = chrome->external_ids.at;
	struct map owners = { 0 };

	vector_for_each(call, &strays->calls) {
		if (external_ids[*call])
			map_at(&owners, external_ids[*call]);
	}
	for (size_t i = 0; i < chrome->external_ids.count; i++) {
		if (map_has(&owners, external_ids[i]) && slices[i].kind == SLICE_OPERATOR)
			*map_at(&owners, external_ids[i]) = i;
	}
	vector_for_each(call, &strays->calls) {
		uint32_t owner = map_get(&owners, external_ids[*call]);

		if (owner != NONE)
			cast_vote(trace, &slices[*call], &slices[owner],
				  &votes[slices[*call].track - rank->first_track]);
	}
	map_free(&owners);
}

static uint32_t elected(const struct vote *votes, uint32_t first_track, uint32_t track)
{
	const struct vote *vote = &votes[track - first_track];

	return vote->margin > 0 ? vote->track : track;
}

static void move_calls(struct chrome *chrome, const struct strays *strays, const struct vote *votes)
{
	struct trace *trace = chrome->trace;
	const struct rank *rank = trace_last_rank(trace);

	vector_for_each(call, &strays->calls) {
		struct slice *slice = &trace->slices.at[rank->first_slice + *call];

		trace->tracks.at[slice->track].slice_count--;
		slice->track = elected(votes, rank->first_track, slice->track);
		trace->tracks.at[slice->track].slice_count++;
	}
	vector_for_each(place, &chrome->places) {
		if (place->tracks[TRACK_HOST] != NONE)
			place->tracks[TRACK_HOST] =
				elected(votes, rank->first_track, place->tracks[TRACK_HOST]);
	}
}

/*
 * CUPTI names a thread by its pthread id, which Kineto translates only for threads that it has been
 * told of. The calls then lie on a track of their own, outside their operators.
 */
void chrome_rejoin_threads(struct chrome *chrome)
{
	size_t count = chrome->kinds_on_track.count;
	struct vote *votes = allocate(count, sizeof(*votes));
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		votes[i].track = NONE;
		any |= chrome->kinds_on_track.at[i] == 1 << SLICE_RUNTIME;
	}
	if (any) {
		struct strays strays = { 0 };

		list_strays(chrome, &strays);
		collect_votes(chrome, &strays, votes);
		move_calls(chrome, &strays, votes);
		free(strays.calls.at);
	}
	free(votes);
}
