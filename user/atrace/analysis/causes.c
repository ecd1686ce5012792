// SPDX-License-Identifier: MIT
#include "atrace/analysis/causes.h"

#include <sys/param.h>

#include "atrace/analysis/collectives.h"
#include "atrace/model/sort.h"

/* Longer than a device takes to start a kernel that is ready. */
#define DISPATCH_NS 20000
/* How many neighbours a search looks at, which keeps odd traces from making it quadratic. */
#define REACH 64

static int64_t launch_time(const struct slice *slices, uint32_t id)
{
	return slices[slices[id].launcher == NONE ? id : slices[id].launcher].start;
}

static int64_t end_time(const struct slice *slices, uint32_t id)
{
	return slices[id].end;
}

static bool ends_before(const void *slices, uint32_t a, uint32_t b)
{
	return end_time(slices, a) < end_time(slices, b);
}

static bool launched_before(const void *slices, uint32_t a, uint32_t b)
{
	return launch_time(slices, a) < launch_time(slices, b);
}

/* How many of @list, which is in order of @time_of, come no later than @time. */
static size_t count_until(const struct causes *causes, const slice_list *list,
			  int64_t (*time_of)(const struct slice *, uint32_t), int64_t time)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (time_of(causes->trace->slices.at, list->at[middle]) <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint32_t later_ending(const struct slice *slices, uint32_t a, uint32_t b)
{
	return a == NONE || (b != NONE && slices[b].end > slices[a].end) ? b : a;
}

static void index_device_track(struct causes *causes, uint32_t id)
{
	const struct track *track = &causes->trace->tracks.at[id];
	const struct slice *slices = causes->trace->slices.at;
	uint32_t before = NONE;

	for (size_t i = 0; i < track->slice_count; i++) {
		uint32_t at = track->slices[i];
		const struct slice *slice = &slices[at];

		if (!kind_is_activity(slice->kind))
			continue;
		*vector_add(&causes->by_end[id]) = at;
		*vector_add(&causes->by_launch[id]) = at;
		*vector_add(&causes->activities[track->rank]) = at;
		if (before != NONE && slices[before].end > slice->start &&
		    slices[before].end <= slice->end && slices[before].start < slice->start)
			*map_at(&causes->overlapped, at) = before;
		if (slice->launcher != NONE) {
			uint32_t *last = map_at(&causes->launched, slice->launcher);

			*last = later_ending(slices, *last, at);
		}
		before = at;
	}
	sort_ids(causes->by_end[id].at, causes->by_end[id].count, ends_before, slices);
	sort_ids(causes->by_launch[id].at, causes->by_launch[id].count, launched_before, slices);
}

/* Work is what another thread might wait for. Polling and Python's idle threads are not. */
static void index_host_work(struct causes *causes, const struct rank *rank, slice_list *work)
{
	const struct trace *trace = causes->trace;
	uint32_t end = rank->first_slice + rank->slice_count;
	bool has_operators = false;

	for (uint32_t i = rank->first_slice; i < end && !has_operators; i++)
		has_operators = trace->slices.at[i].kind == SLICE_OPERATOR;
	for (uint32_t i = rank->first_slice; i < end; i++) {
		const struct slice *slice = &trace->slices.at[i];

		if (trace->tracks.at[slice->track].kind != TRACK_HOST || !slice_duration(slice))
			continue;
		if (slice->kind == SLICE_OPERATOR || slice_communicates(trace, slice) ||
		    (slice->kind == SLICE_RUNTIME && map_get(&causes->launched, i) != NONE) ||
		    (slice->kind != SLICE_OTHER && !has_operators && slice->parent == NONE))
			*vector_add(work) = i;
	}
	sort_ids(work->at, work->count, ends_before, trace->slices.at);
}

/* The last activity that was put on @track before the host call @call. */
static uint32_t last_launched(const struct causes *causes, uint32_t track, uint32_t call)
{
	size_t count;

	if (track == NONE || call == NONE)
		return NONE;
	count = count_until(causes, &causes->by_launch[track], launch_time,
			    causes->trace->slices.at[call].start - 1);
	return count ? causes->by_launch[track].at[count - 1] : NONE;
}

static void index_wait(struct causes *causes, const struct wait *wait)
{
	const struct slice *slices = causes->trace->slices.at, *record = &slices[wait->slice];
	const slice_list *queue = &causes->by_launch[record->track];
	size_t next;

	if (record->launcher == NONE)
		return;
	if (wait->kind != WAIT_STREAM_EVENT) {
		*map_at(&causes->waits, record->launcher) = wait - causes->trace->waits.at;
		return;
	}
	next = count_until(causes, queue, launch_time, slices[record->launcher].start - 1);
	if (next < queue->count) {
		uint32_t *source = map_at(&causes->awaited, queue->at[next]);

		*source = later_ending(slices, *source,
				       last_launched(causes, wait->on_track, wait->recorded_by));
	}
}

void causes_index(struct causes *causes, const struct trace *trace)
{
	*causes = (struct causes){
		.trace = trace,
		.by_end = allocate(trace->tracks.count, sizeof(slice_list)),
		.by_launch = allocate(trace->tracks.count, sizeof(slice_list)),
		.activities = allocate(trace->ranks.count, sizeof(slice_list)),
		.host_work = allocate(trace->ranks.count, sizeof(slice_list)),
	};
	for (size_t i = 0; i < trace->tracks.count; i++) {
		if (trace->tracks.at[i].kind == TRACK_DEVICE)
			index_device_track(causes, i);
	}
	for (size_t i = 0; i < trace->ranks.count; i++) {
		sort_ids(causes->activities[i].at, causes->activities[i].count, ends_before,
			 trace->slices.at);
		index_host_work(causes, &trace->ranks.at[i], &causes->host_work[i]);
	}
	vector_for_each(wait, &trace->waits)
		index_wait(causes, wait);
	vector_for_each(completion, &trace->completions) {
		uint32_t *last = map_at(&causes->completed, completion->call);

		*last = later_ending(trace->slices.at, *last, completion->activity);
	}
}

static void free_lists(slice_list *lists, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(lists[i].at);
	free(lists);
}

void causes_free(struct causes *causes)
{
	free_lists(causes->by_end, causes->trace->tracks.count);
	free_lists(causes->by_launch, causes->trace->tracks.count);
	free_lists(causes->activities, causes->trace->ranks.count);
	free_lists(causes->host_work, causes->trace->ranks.count);
	map_free(&causes->overlapped);
	map_free(&causes->awaited);
	map_free(&causes->waits);
	map_free(&causes->completed);
	map_free(&causes->launched);
}

/* The last of @list to end by @ended, of those that had begun by then and were launched by @asked. */
static uint32_t last_ended(const struct causes *causes, const slice_list *list, int64_t ended,
			   int64_t asked)
{
	const struct slice *slices = causes->trace->slices.at;
	size_t count = count_until(causes, list, end_time, ended);

	for (size_t back = 1; back <= MIN(count, REACH); back++) {
		uint32_t id = list->at[count - back];

		if (slices[id].start < ended && launch_time(slices, id) <= asked)
			return id;
	}
	return NONE;
}

/*
 * Graphs, and most traces, record no waits between streams. Work that was ready yet did not start
 * until just after earlier work ended on another stream is taken to have waited for that.
 */
static uint32_t infer_stream_wait(const struct causes *causes, uint32_t id, int64_t ready)
{
	const struct slice *slices = causes->trace->slices.at, *slice = &slices[id];
	uint32_t other = last_ended(causes, &causes->activities[slice_rank(causes->trace, id)],
				    slice->start, launch_time(slices, id));

	/* Tiles know nothing of each other. */
	if (other == NONE || slice_is_tile_job(causes->trace, slice))
		return NONE;
	if (slices[other].launcher == slice->launcher || slice->launcher == NONE)
		return other;
	if (slices[other].end - ready > DISPATCH_NS &&
	    slice->start - slices[other].end < slices[other].end - ready)
		return other;
	return NONE;
}

uint32_t cause_of_activity(const struct causes *causes, uint32_t activity)
{
	const struct slice *slices = causes->trace->slices.at, *slice = &slices[activity];
	uint32_t cause = map_get(&causes->overlapped, activity);
	uint32_t awaited = map_get(&causes->awaited, activity);
	int64_t queued = 0;

	if (slice->launcher != NONE) {
		const struct slice *call = &slices[slice->launcher];

		/* A call that outlasts the start, as a blocking copy does, queued its work early. */
		queued = call->end <= slice->start ? call->end : call->start;
	}
	if (cause == NONE)
		cause = last_ended(causes, &causes->by_end[slice->track], slice->start, INT64_MAX);
	if (awaited != NONE && slices[awaited].start < slice->start)
		cause = later_ending(slices, cause, awaited);
	else if (cause == NONE || slice->start - slices[cause].end > DISPATCH_NS)
		cause = later_ending(
			slices, cause,
			infer_stream_wait(causes, activity,
					  MAX(queued, cause == NONE ? 0 : slices[cause].end)));

	if (cause == NONE || slices[cause].launcher == slice->launcher)
		return cause;
	return slices[cause].end >= queued ? cause : NONE;
}

static bool drains_device(const char *call)
{
	return strstr(call, "Synchronize") || strcmp(call, "cudaFree") == 0 ||
	       strcmp(call, "hipFree") == 0 || starts_with(call, "hsa_signal_wait") ||
	       strcmp(call, "clFinish") == 0 || strcmp(call, "clWaitForEvents") == 0;
}

/* Even an "Async" copy blocks if its host memory is pageable, and some runtimes' launches do. */
static bool waits_for_own_work(const struct trace *trace, const struct slice *call,
			       const struct slice *work)
{
	if (work->end > call->end)
		return false;
	if (starts_with(trace_string(trace, call->name), "clEnqueueRead") ||
	    starts_with(trace_string(trace, call->name), "clEnqueueMap"))
		return true;
	if (strstr(trace_string(trace, call->name), "Memcpy") &&
	    !strstr(trace_string(trace, work->name), "DtoD"))
		return true;
	return slice_duration(work) > MAX(DISPATCH_NS, slice_duration(call) / 2);
}

static uint32_t awaited_by_call(const struct causes *causes, uint32_t id)
{
	const struct trace *trace = causes->trace;
	const struct slice *call = &trace->slices.at[id];
	const char *name = trace_string(trace, call->name);
	uint32_t entry = map_get(&causes->waits, id), own = map_get(&causes->launched, id);
	const struct wait *wait = entry == NONE ? NULL : &trace->waits.at[entry];

	if (strstr(name, "Query"))
		return NONE;
	if (wait && wait->kind == WAIT_STREAM)
		return last_launched(causes, wait->on_track, id);
	if (wait && wait->kind == WAIT_EVENT && wait->recorded_by != NONE)
		return last_launched(causes, wait->on_track, wait->recorded_by);
	if (wait || drains_device(name))
		return last_ended(causes, &causes->activities[slice_rank(trace, id)], call->end,
				  call->start);
	return own != NONE && waits_for_own_work(trace, call, &trace->slices.at[own]) ? own : NONE;
}

uint32_t cause_of_return(const struct causes *causes, uint32_t call)
{
	const struct slice *slices = causes->trace->slices.at;
	uint32_t id = map_get(&causes->completed, call);

	if (id == NONE && slices[call].kind == SLICE_RUNTIME)
		id = awaited_by_call(causes, call);
	return id != NONE && slices[id].end > slices[call].start ? id : NONE;
}

uint32_t cause_of_waking(const struct causes *causes, uint32_t track, int64_t from, int64_t until)
{
	const slice_list *work = &causes->host_work[causes->trace->tracks.at[track].rank];
	const struct slice *slices = causes->trace->slices.at;
	size_t count = count_until(causes, work, end_time, until);

	for (size_t back = 1; back <= MIN(count, REACH); back++) {
		uint32_t id = work->at[count - back];

		if (slices[id].end <= from)
			break;
		if (slices[id].track != track)
			return id;
	}
	return NONE;
}

const struct state *state_before(const struct trace *trace, uint32_t thread, int64_t time)
{
	size_t low = 0, high = trace->states.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct state *state = &trace->states.at[middle];

		if (state->thread != thread ? state->thread < thread :
					      trace->slices.at[state->slice].start < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low && trace->states.at[low - 1].thread == thread ? &trace->states.at[low - 1] :
								   NULL;
}
