// SPDX-License-Identifier: MIT
/*
 * Walks back from the end of the window, always to whatever became ready last. Each segment ends
 * where the one found before it starts, so the window is covered whatever the trace holds. A move
 * either goes back in time or enters a slice for the first time, so the walk ends.
 */
#include "atrace/analysis/path.h"

#include <errno.h>
#include <sys/param.h>

#include "atrace/analysis/walk.h"

void walk_back(struct walk *walk, int64_t time, enum segment_kind kind, uint32_t slice,
	       const char *name)
{
	struct path *path = walk->path;

	time = MAX(time, path->start);
	if (time >= walk->now)
		return;
	if (!name)
		name = trace_string(walk->trace, walk->trace->slices.at[slice].type);
	*vector_add(&path->segments) =
		(struct segment){ time, walk->now, name, slice, walk->rank, kind, NULL };
	walk->now = time;
}

bool walk_can_enter(const struct walk *walk, uint32_t slice)
{
	return slice != NONE && !walk->entered[slice] &&
	       walk->trace->slices.at[slice].start <= walk->now;
}

void walk_to_track(struct walk *walk, uint32_t track)
{
	walk->activity = NONE;
	walk->track = track;
	if (track != NONE)
		walk->rank = walk->trace->tracks.at[track].rank;
}

void walk_enter(struct walk *walk, uint32_t id)
{
	const struct slice *slice = &walk->trace->slices.at[id];

	walk->entered[id] = true;
	walk_to_track(walk, slice->track);
	walk->activity = kind_is_activity(slice->kind) ? id : NONE;
}

/* The innermost slice of @track that runs just before @time, and since when nothing inside it has. */
static uint32_t running_before(const struct trace *trace, uint32_t track, int64_t time,
			       int64_t *since)
{
	size_t count = track_count_until(trace, &trace->tracks.at[track], time - 1);
	uint32_t id = count ? trace->tracks.at[track].slices[count - 1] : NONE;

	*since = INT64_MIN;
	for (; id != NONE; id = trace->slices.at[id].parent) {
		const struct slice *slice = &trace->slices.at[id];

		*since = MAX(*since, slice->end < time ? slice->end : slice->start);
		if (slice->end >= time && slice->kind != SLICE_OTHER)
			break;
	}
	return id;
}

/* For when nothing links further back: any thread of the rank that was busy, or the last to be. */
static void move_to_any_thread(struct walk *walk)
{
	const struct rank *rank = &walk->trace->ranks.at[walk->rank];
	uint32_t best = NONE;
	int64_t latest = walk->path->start, since;

	for (uint32_t i = rank->first_track; i < rank->first_track + rank->track_count; i++) {
		if (walk->trace->tracks.at[i].kind != TRACK_HOST)
			continue;
		if (running_before(walk->trace, i, walk->now, &since) != NONE)
			since = walk->now;
		if (since > latest) {
			latest = since;
			best = i;
		}
	}
	walk_back(walk, latest, SEGMENT_WAIT, NONE, "(idle)");
	walk_to_track(walk, best);
}

/* Until its last rank arrives, a collective only waits, so the path is on that rank. */
bool walk_to_straggler(struct walk *walk, uint32_t id, enum segment_kind kind)
{
	uint32_t index = map_get(&walk->collectives->by_slice, id), last;
	const struct slice *slices = walk->trace->slices.at;

	if (index == NONE)
		return false;
	last = collective_straggler(&walk->collectives->all.at[index], walk->trace);
	if (!walk_can_enter(walk, last) || slices[last].start <= slices[id].start)
		return false;
	walk_back(walk, slices[last].start, kind, id, NULL);
	walk_enter(walk, last);
	return true;
}

static void follow_launch(struct walk *walk, uint32_t id)
{
	const struct slice *slices = walk->trace->slices.at, *call = &slices[id];
	const struct state *state = state_before(walk->trace, call->track, walk->now);

	/* A caller that was already off its processor had handed the work over before it left. */
	if (call->end > walk->now && state && state->kind != STATE_RUNNING &&
	    slices[state->slice].end >= walk->now)
		walk_back(walk, MAX(slices[state->slice].start, call->start), SEGMENT_LAUNCH, id,
			  NULL);
	walk_back(walk, call->end, SEGMENT_LAUNCH, id, NULL);
	if (call->kind == SLICE_RUNTIME && !state)
		walk_back(walk, call->start, SEGMENT_HOST, id, NULL);
	walk_to_track(walk, call->track);
}

static void leave_activity(struct walk *walk)
{
	const struct slice *slices = walk->trace->slices.at, *slice = &slices[walk->activity];
	uint32_t cause = cause_of_activity(&walk->causes, walk->activity);

	if (walk_to_straggler(walk, walk->activity, SEGMENT_DEVICE))
		return;
	walk_back(walk, slice->start, SEGMENT_DEVICE, walk->activity, NULL);
	if (walk_can_enter(walk, cause)) {
		walk_back(walk, slices[cause].end, SEGMENT_WAIT, NONE, "(between kernels)");
		walk_enter(walk, cause);
	} else if (slice->launcher != NONE) {
		follow_launch(walk, slice->launcher);
	} else {
		move_to_any_thread(walk);
	}
}

static bool follow_device(struct walk *walk, uint32_t call)
{
	uint32_t cause = cause_of_return(&walk->causes, call);

	if (!walk_can_enter(walk, cause))
		return false;
	walk_back(walk, walk->trace->slices.at[cause].end, SEGMENT_WAIT, call, NULL);
	*vector_add(&walk->path->stalls) = (struct stall){ call, walk->now };
	walk_enter(walk, cause);
	return true;
}

/*
 * Most traces do not say who woke whom. A thread that is outside any operator waited for another if
 * that one finished work meanwhile: at any point if it was in no slice, else in the latter half.
 */
static bool follow_thread(struct walk *walk, uint32_t running, int64_t since)
{
	uint32_t cause;

	since = MAX(since, walk->path->start);
	if (running != NONE)
		since += (walk->now - since) / 2;
	cause = cause_of_waking(&walk->causes, walk->track, since, walk->now);
	if (!walk_can_enter(walk, cause))
		return false;
	walk_back(walk, walk->trace->slices.at[cause].end, SEGMENT_WAIT, NONE, "(between threads)");
	walk_enter(walk, cause);
	return true;
}

static bool follow_cause(struct walk *walk, uint32_t running, int64_t since)
{
	const struct slice *slice = running == NONE ? NULL : &walk->trace->slices.at[running];

	if (slice && slice_communicates(walk->trace, slice))
		return walk_to_straggler(walk, running, SEGMENT_HOST);
	if (slice && (slice->kind == SLICE_RUNTIME || map_has(&walk->causes.completed, running)))
		return follow_device(walk, running);
	if (slice && slice_waits_for_lock(walk->trace, slice)) {
		walk_back(walk, since, SEGMENT_WAIT, running, NULL);
		return true;
	}
	return (!slice || slice->kind != SLICE_OPERATOR) && follow_thread(walk, running, since);
}

static void walk_thread(struct walk *walk)
{
	int64_t since;
	uint32_t running = running_before(walk->trace, walk->track, walk->now, &since);
	const struct state *state = state_before(walk->trace, walk->track, walk->now);

	if (state && walk->trace->slices.at[state->slice].end >= walk->now) {
		walk_state(walk, state, running, since);
		return;
	}
	if (state)
		since = MAX(since, walk->trace->slices.at[state->slice].end);
	if (follow_cause(walk, running, since))
		return;
	if (running == NONE && since == INT64_MIN)
		move_to_any_thread(walk);
	else
		walk_back(walk, since, SEGMENT_HOST, running,
			  running == NONE ? "(untraced)" : NULL);
}

bool step_is_named(const struct trace *trace, const struct step *step, const char *name)
{
	const char *full = trace_string(trace, step->name), *number = strrchr(full, '#');

	return strcmp(full, name) == 0 || (number && strcmp(number + 1, name) == 0);
}

/* Sets the window, and returns the slice that closes it. */
static uint32_t frame_step(struct path *path, const struct trace *trace, const char *name)
{
	const struct step *last = NULL;

	vector_for_each(step, &trace->steps) {
		if (!step_is_named(trace, step, name))
			continue;
		path->start = last ? MIN(path->start, step->start) : step->start;
		if (!last || step->work_end > last->work_end)
			last = step;
	}
	if (!last)
		return NONE;
	path->end = last->work_end;
	vector_for_each(slice, &trace->slices) {
		if (last->work_end > last->end && slice->end == last->work_end &&
		    kind_is_activity(slice->kind) &&
		    trace_step_of(trace, slice) == last - trace->steps.at)
			return slice - trace->slices.at;
	}
	return last->slice;
}

/* The last step or real work. Annotations and Python frames often stay open until recording stops. */
static uint32_t last_work(const struct walk *walk)
{
	const struct slice *slices = walk->trace->slices.at;
	uint32_t last = NONE;

	for (size_t i = 0; i < 2 * walk->trace->ranks.count; i++) {
		const slice_list *list =
			&(i % 2 ? walk->causes.host_work : walk->causes.activities)[i / 2];

		if (list->count &&
		    (last == NONE || slices[list->at[list->count - 1]].end > slices[last].end))
			last = list->at[list->count - 1];
	}
	vector_for_each(step, &walk->trace->steps) {
		if (last == NONE || step->end > slices[last].end)
			last = step->slice;
	}
	return last;
}

static void start_walk(struct walk *walk, uint32_t last, bool is_step)
{
	const struct slice *slice = &walk->trace->slices.at[last];

	walk_enter(walk, last);
	if (walk->activity == NONE)
		return;
	/* The thread that launched it may have waited for it, and gone on after. */
	if (!is_step && slice->launcher != NONE) {
		uint32_t thread = walk->trace->slices.at[slice->launcher].track;
		int64_t since;
		uint32_t running = running_before(walk->trace, thread, slice->end, &since);

		if (running != NONE && walk->trace->slices.at[running].kind == SLICE_RUNTIME &&
		    cause_of_return(&walk->causes, running) == last) {
			walk->entered[last] = false;
			walk_to_track(walk, thread);
			return;
		}
	}
	walk_back(walk, slice->end, SEGMENT_WAIT, NONE, "(idle)");
}

/* The kernel knows which thread ran last, in a slice or not. */
static bool start_at_last_thread(struct walk *walk, uint32_t last_work)
{
	const struct slice *slices = walk->trace->slices.at;
	const struct state *last = NULL;

	vector_for_each(state, &walk->trace->states) {
		if (state->kind == STATE_RUNNING &&
		    (!last || slices[state->slice].end > slices[last->slice].end))
			last = state;
	}
	if (!last || (last_work != NONE && slices[last_work].end > slices[last->slice].end))
		return false;
	walk_to_track(walk, last->thread);
	walk_back(walk, slices[last->slice].end, SEGMENT_WAIT, NONE, "(idle)");
	return true;
}

static void reverse_segments(struct path *path)
{
	for (size_t i = 0; i < path->segments.count / 2; i++) {
		struct segment *other = &path->segments.at[path->segments.count - 1 - i];
		struct segment segment = path->segments.at[i];

		path->segments.at[i] = *other;
		*other = segment;
	}
}

int path_find(struct path *path, const struct trace *trace, const struct collectives *collectives,
	      const char *step)
{
	struct walk walk = { trace, collectives, .path = path, .track = NONE, .rank = NONE };
	uint32_t last = NONE;

	*path = (struct path){ .end = trace->end };
	if (step) {
		last = frame_step(path, trace, step);
		if (last == NONE)
			return -ENOENT;
	}
	causes_index(&walk.causes, trace);
	walk.entered = allocate(trace->slices.count, sizeof(*walk.entered));
	walk.now = path->end;
	last = step ? last : last_work(&walk);
	if ((step || !start_at_last_thread(&walk, last)) && last != NONE)
		start_walk(&walk, last, step);
	while (walk.now > path->start && walk.track != NONE) {
		if (walk.activity != NONE)
			leave_activity(&walk);
		else
			walk_thread(&walk);
	}
	walk_back(&walk, path->start, SEGMENT_WAIT, NONE, "(idle)");
	reverse_segments(path);
	free(walk.entered);
	causes_free(&walk.causes);
	return 0;
}

void path_free(struct path *path)
{
	free(path->segments.at);
	free(path->stalls.at);
}

int64_t *path_time_by_slice(const struct path *path, const struct trace *trace)
{
	int64_t *times = allocate(trace->slices.count, sizeof(*times));

	vector_for_each(segment, &path->segments) {
		if (segment->slice != NONE && segment->kind != SEGMENT_LAUNCH)
			times[segment->slice] += segment->end - segment->start;
	}
	return times;
}
