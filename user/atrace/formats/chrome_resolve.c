// SPDX-License-Identifier: MIT
/* What can be worked out only when all events are in, since files keep no order. */
#include <sys/param.h>

#include "atrace/formats/chrome.h"
#include "atrace/formats/dialects.h"
#include "atrace/model/sort.h"

/* Bounds the search for each end of a flow. */
#define MAX_FLOW_STREAMS 256

static bool half_before(const void *halves, uint32_t first, uint32_t second)
{
	const struct chrome_half *a = (const struct chrome_half *)halves + first;
	const struct chrome_half *b = (const struct chrome_half *)halves + second;

	return a->key != b->key ? a->key < b->key : a->time < b->time;
}

typedef void group_handler(struct chrome *chrome, uint32_t *ids, size_t count);

/* Hands over the halves of each key, in order of time. */
static void for_each_group(struct chrome *chrome, const chrome_halves *halves,
			   group_handler *handle)
{
	uint32_t *ids = sorted_ids(halves->count, half_before, halves->at);

	for (size_t first = 0, end = 0; first < halves->count; first = end) {
		while (end < halves->count &&
		       halves->at[ids[end]].key == halves->at[ids[first]].key)
			end++;
		handle(chrome, ids + first, end - first);
	}
	free(ids);
}

/* The stack of open begins grows in the part of @ids that is done with. */
static void pair_edges(struct chrome *chrome, uint32_t *ids, size_t count)
{
	/* Async spans of one id need not nest, so an end looks this far for its name. */
	const size_t reach = 64;
	struct repair *repairs = trace_last_rank(chrome->trace)->repairs;
	struct chrome_half *edges = chrome->edges.at;
	size_t depth = 0;

	for (size_t i = 0; i < count; i++) {
		const struct chrome_half *edge = &edges[ids[i]];
		size_t match = depth - 1;

		if (edge->slice != NONE) {
			ids[depth++] = ids[i];
			continue;
		}
		if (!depth) {
			repair_note(repairs, DROP_NEVER_BEGAN, edge->offset);
			continue;
		}
		for (size_t back = 1; edge->phase != 'E' && back <= MIN(depth, reach); back++) {
			if (edges[ids[depth - back]].name == edge->name) {
				match = depth - back;
				break;
			}
		}
		chrome->trace->slices.at[edges[ids[match]].slice].end = edge->time;
		edges[ids[match]].slice = NONE;
		memmove(ids + match, ids + match + 1, (--depth - match) * sizeof(*ids));
	}
}

static void close_slices(struct chrome *chrome)
{
	struct trace *trace = chrome->trace;
	struct rank *rank = trace_last_rank(trace);
	int64_t last = INT64_MIN;

	if (!chrome->edges.count)
		return;
	for_each_group(chrome, &chrome->edges, pair_edges);
	for (size_t i = rank->first_slice; i < trace->slices.count; i++)
		last = MAX(last, trace->slices.at[i].end);
	vector_for_each(edge, &chrome->edges) {
		if (edge->slice != NONE) {
			trace->slices.at[edge->slice].end = last;
			repair_note(rank->repairs, REPAIR_NEVER_ENDED, edge->offset);
		}
	}
}

static uint32_t any_track(struct chrome *chrome, uint32_t place)
{
	const uint32_t *tracks = chrome->places.at[place].tracks;

	if (tracks[TRACK_HOST] == NONE && tracks[TRACK_DEVICE] != NONE)
		return tracks[TRACK_DEVICE];
	return chrome_track(chrome, place, TRACK_HOST);
}

static void place_points(struct chrome *chrome)
{
	struct trace *trace = chrome->trace;

	for (size_t i = chrome->first_instant; i < trace->instants.count; i++)
		trace->instants.at[i].track = any_track(chrome, trace->instants.at[i].track);
	for (size_t i = chrome->first_counter; i < trace->counters.count; i++)
		trace->counters.at[i].track = any_track(chrome, trace->counters.at[i].track);
}

static uint32_t string_or_empty(const struct map *map, uint32_t key)
{
	uint32_t id = map_get(map, key);

	return id == NONE ? 0 : id;
}

static void name_tracks(struct chrome *chrome)
{
	vector_for_each(place, &chrome->places) {
		for (int kind = 0; kind < TRACK_KINDS; kind++) {
			struct track *track;

			if (place->tracks[kind] == NONE)
				continue;
			track = &chrome->trace->tracks.at[place->tracks[kind]];
			track->thread_name = place->name;
			track->process_name = string_or_empty(&chrome->process_names, place->pid);
			track->process_label = string_or_empty(&chrome->process_labels, place->pid);
		}
	}
}

static void apply_track_kind(struct trace *trace, struct slice *slice, enum slice_kind kind)
{
	if (kind == SLICE_FUNCTION || (!kind_is_on_device(kind) && slice->kind != SLICE_FUNCTION))
		return;
	slice->kind = kind == SLICE_COMPUTE ?
			      dialect_activity_kind(trace_string(trace, slice->name)) :
			      kind;
	slice->type = slice->name;
}

static void classify_by_track_names(struct trace *trace)
{
	const struct rank *rank = trace_last_rank(trace);
	size_t count = trace->tracks.count - rank->first_track;
	enum slice_kind *kinds = allocate(count, sizeof(*kinds));
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		struct track *track = &trace->tracks.at[rank->first_track + i];

		kinds[i] = SLICE_FUNCTION;
		if (track->kind == TRACK_HOST)
			kinds[i] = dialect_track_kind(trace_string(trace, track->process_name),
						      trace_string(trace, track->thread_name));
		if (kind_is_on_device(kinds[i]))
			track->kind = TRACK_DEVICE;
		any |= kinds[i] != SLICE_FUNCTION;
	}
	for (size_t i = rank->first_slice; any && i < trace->slices.count; i++)
		apply_track_kind(trace, &trace->slices.at[i],
				 kinds[trace->slices.at[i].track - rank->first_track]);
	free(kinds);
}

static uint32_t slice_holding(const struct trace *trace, const struct track *track, int64_t time)
{
	size_t count = track_count_until(trace, track, time);
	uint32_t id = count ? track->slices[count - 1] : NONE;

	/* A device's annotation or sync record may start with the work that is meant. */
	for (size_t i = count; i-- && trace->slices.at[track->slices[i]].start == time;) {
		if (kind_is_activity(trace->slices.at[track->slices[i]].kind))
			return track->slices[i];
	}
	while (id != NONE && trace->slices.at[id].end < time)
		id = trace->slices.at[id].parent;
	return id;
}

static uint32_t bind_in_place(const struct chrome *chrome, const struct chrome_half *point,
			      uint32_t place)
{
	const struct trace *trace = chrome->trace;
	uint32_t found = NONE;

	for (int kind = TRACK_DEVICE; kind >= TRACK_HOST && found == NONE; kind--) {
		uint32_t id = chrome->places.at[place].tracks[kind];
		const struct track *track = id == NONE ? NULL : &trace->tracks.at[id];
		size_t before;

		if (track && point->binds_enclosing) {
			found = slice_holding(trace, track, point->time);
		} else if (track) {
			before = track_count_until(trace, track, point->time - 1);
			found = before < track->slice_count ? track->slices[before] : NONE;
		}
	}
	return found;
}

/* A flow names no stream, so of those that share its place, the slice that starts nearest wins. */
static uint32_t bind_flow_point(const struct chrome *chrome, const struct chrome_half *point)
{
	const struct slice *slices = chrome->trace->slices.at;
	uint32_t best = NONE, place = point->place;

	for (int tried = 0; place != NONE && tried < MAX_FLOW_STREAMS; tried++) {
		uint32_t found = bind_in_place(chrome, point, place);

		if (found != NONE &&
		    (best == NONE || llabs(slices[found].start - point->time) <
					     llabs(slices[best].start - point->time)))
			best = found;
		place = chrome->places.at[place].next_stream;
	}
	return best;
}

static void add_flow(struct chrome *chrome, const struct chrome_half *source,
		     const struct chrome_half *target)
{
	struct trace *trace = chrome->trace;
	uint32_t from = bind_flow_point(chrome, source), to = bind_flow_point(chrome, target);
	struct slice *slices = trace->slices.at;

	if (from == NONE || to == NONE || from == to)
		return;
	if (kind_is_activity(slices[to].kind) && slices[to].launcher == NONE &&
	    slices[to].correlation == NO_CORRELATION && !kind_is_on_device(slices[from].kind))
		slices[to].launcher = from;
	if (trace->keep & KEEP_FLOWS)
		*vector_add(&trace->flows) = (struct flow){
			source->name, source->category, from, to, source->time, target->time,
		};
}

/* Ids are reused, and one start may have many finishes, which a fast clock may put before it. */
static void join_flow(struct chrome *chrome, uint32_t *ids, size_t count)
{
	const struct chrome_half *points = chrome->flow_points.at, *source = NULL;

	for (size_t i = 0; i < count && !source; i++)
		source = points[ids[i]].phase == 's' ? &points[ids[i]] : NULL;
	for (size_t i = 0; i < count && source; i++) {
		const struct chrome_half *point = &points[ids[i]];

		if (point->phase != 's')
			add_flow(chrome, source, point);
		if (point->phase != 'f')
			source = point;
	}
}

static enum wait_kind wait_kind_of(const char *name)
{
	if (strcmp(name, "Stream Wait Event") == 0)
		return WAIT_STREAM_EVENT;
	if (strcmp(name, "Event Sync") == 0)
		return WAIT_EVENT;
	return strcmp(name, "Stream Sync") == 0 ? WAIT_STREAM : WAIT_DEVICE;
}

static void resolve_waits(struct chrome *chrome)
{
	struct trace *trace = chrome->trace;
	const struct rank *rank = trace_last_rank(trace);
	struct map calls = { 0 }, streams = { 0 };

	for (size_t i = rank->first_slice; i < trace->slices.count; i++) {
		const struct slice *slice = &trace->slices.at[i];

		if (slice->kind == SLICE_RUNTIME && slice->correlation != NO_CORRELATION &&
		    strstr(trace_string(trace, slice->name), "EventRecord"))
			*map_at(&calls, slice->correlation) = i;
	}
	for (size_t i = rank->first_track; i < trace->tracks.count; i++) {
		const struct track *track = &trace->tracks.at[i];

		if (track->stream != NO_STREAM)
			*map_at(&streams, map_pair(track->pid, track->stream)) = i;
	}
	vector_for_each(record, &chrome->waits) {
		const struct slice *slice = &trace->slices.at[record->slice];
		uint32_t pid = trace->tracks.at[slice->track].pid;
		struct wait wait = { wait_kind_of(trace_string(trace, slice->name)), record->slice,
				     NONE, map_get(&calls, record->correlation) };

		if (wait.kind == WAIT_STREAM)
			wait.on_track = slice->track;
		else if (record->stream >= 0)
			wait.on_track = map_get(&streams, map_pair(pid, record->stream));
		*vector_add(&trace->waits) = wait;
	}
	map_free(&calls);
	map_free(&streams);
}

void chrome_end(struct chrome *chrome)
{
	struct trace *trace = chrome->trace;

	close_slices(chrome);
	place_points(chrome);
	name_tracks(chrome);
	classify_by_track_names(trace);
	chrome_drop_endless(chrome);
	chrome_rejoin_threads(chrome);
	trace_end_rank(trace);

	for_each_group(chrome, &chrome->flow_points, join_flow);
	if (chrome->waits.count)
		resolve_waits(chrome);
	if (chrome->has_hip_calls)
		chrome_clip_overruns(trace);
}
