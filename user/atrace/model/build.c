// SPDX-License-Identifier: MIT
#include "atrace/model/build.h"

#include <sys/param.h>

#include "atrace/model/parallel.h"
#include "atrace/model/sort.h"

/* Below this, starting threads costs more than it saves. */
#define PARALLEL_FROM_SLICES 20000

struct rank *trace_begin_rank(struct trace *trace, const char *path)
{
	struct rank *rank = vector_add(&trace->ranks);

	*rank = (struct rank){
		.path = strings_intern(&trace->strings, path),
		.number = trace->ranks.count - 1,
		.first_slice = trace->slices.count,
		.first_track = trace->tracks.count,
		.first_step = trace->steps.count,
	};
	return rank;
}

uint32_t trace_add_track(struct trace *trace, enum track_kind kind, uint32_t pid, uint32_t tid)
{
	*vector_add(&trace->tracks) = (struct track){
		.kind = kind,
		.rank = trace->ranks.count - 1,
		.pid = pid,
		.tid = tid,
		.stream = NO_STREAM,
	};
	return trace->tracks.count - 1;
}

void trace_describe_slice(struct trace *trace, uint32_t args, uint32_t shape)
{
	while (args && trace->args.count < trace->slices.count)
		*vector_add(&trace->args) = 0;
	while (shape && trace->shapes.count < trace->slices.count)
		*vector_add(&trace->shapes) = 0;
	if (args)
		trace->args.at[trace->slices.count - 1] = args;
	if (shape)
		trace->shapes.at[trace->slices.count - 1] = shape;
}

static bool starts_before(const void *slices, uint32_t first, uint32_t second)
{
	const struct slice *a = (const struct slice *)slices + first;
	const struct slice *b = (const struct slice *)slices + second;

	if (a->start != b->start)
		return a->start < b->start;
	return a->end != b->end ? a->end > b->end : a->kind < b->kind;
}

static bool holds(const struct slice *outer, const struct slice *inner)
{
	if (inner->end > outer->end)
		return false;
	/* Where times are whole microseconds, a launch can be rounded onto its operator's end. */
	return inner->start < outer->end ||
	       (inner->kind == SLICE_RUNTIME && outer->kind == SLICE_OPERATOR);
}

static void arrange_track(struct slice *slices, struct track *track)
{
	uint32_t open = NONE;

	sort_ids(track->slices, track->slice_count, starts_before, slices);
	for (size_t i = 0; track->kind == TRACK_HOST && i < track->slice_count; i++) {
		struct slice *slice = &slices[track->slices[i]];

		while (open != NONE && !holds(&slices[open], slice))
			open = slices[open].parent;
		slice->parent = open;
		open = track->slices[i];
	}
}

struct endings {
	struct trace *trace;
	VECTOR(uint32_t) correlated;
	VECTOR(uint32_t) steps;
};

static bool correlates_before(const void *slices, uint32_t first, uint32_t second)
{
	const struct slice *a = (const struct slice *)slices + first;
	const struct slice *b = (const struct slice *)slices + second;

	return a->correlation != b->correlation ? a->correlation < b->correlation :
						  a->start < b->start;
}

/*
 * If several calls share the id, the latest before the work launched it. Device clocks can run
 * early, so work that precedes every call goes to the first.
 */
static void link_group(struct slice *slices, const uint32_t *ids, size_t count)
{
	uint32_t call = NONE;

	for (size_t i = 0; i < count && call == NONE; i++)
		call = slices[ids[i]].kind == SLICE_RUNTIME ? ids[i] : NONE;
	for (size_t i = 0; i < count && call != NONE; i++) {
		if (slices[ids[i]].kind == SLICE_RUNTIME)
			call = ids[i];
		else if (kind_is_on_device(slices[ids[i]].kind))
			slices[ids[i]].launcher = call;
	}
}

static void link_by_correlation(struct slice *slices, uint32_t *ids, size_t count)
{
	sort_ids(ids, count, correlates_before, slices);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count &&
		       slices[ids[end]].correlation == slices[ids[first]].correlation)
			end++;
		link_group(slices, ids + first, end - first);
	}
}

/* The jobs write to different fields: one to launchers, the others each to a track's parents. */
static void run_ending(void *context, size_t job)
{
	struct endings *endings = context;
	struct trace *trace = endings->trace;

	if (job == 0)
		link_by_correlation(trace->slices.at, endings->correlated.at,
				    endings->correlated.count);
	else
		arrange_track(trace->slices.at,
			      &trace->tracks.at[trace_last_rank(trace)->first_track + job - 1]);
}

static void cover(struct rank *rank, int64_t start, int64_t end)
{
	rank->start = MIN(rank->start, start);
	rank->end = MAX(rank->end, end);
}

static void distribute_slices(struct trace *trace, struct rank *rank, struct endings *endings)
{
	for (size_t i = rank->first_track; i < trace->tracks.count; i++) {
		struct track *track = &trace->tracks.at[i];

		track->slices = reallocate(NULL, track->slice_count, sizeof(*track->slices));
		track->slice_count = 0;
	}
	for (size_t id = rank->first_slice; id < trace->slices.count; id++) {
		const struct slice *slice = &trace->slices.at[id];
		struct track *track = &trace->tracks.at[slice->track];

		track->slices[track->slice_count++] = id;
		cover(rank, slice->start, slice->end);
		if (slice->correlation != NO_CORRELATION)
			*vector_add(&endings->correlated) = id;
		if (slice->kind == SLICE_STEP)
			*vector_add(&endings->steps) = id;
	}
}

/* The rank's own are the last of their array. */
#define cover_points(trace, rank, points) \
	for (size_t i_ = (points)->count; i_-- && (points)->at[i_].track >= (rank)->first_track;) \
	cover(rank, (points)->at[i_].time, (points)->at[i_].time)

static uint32_t step_name(struct trace *trace, uint32_t name, uint32_t number)
{
	struct text text = { 0 };

	if (strchr(trace_string(trace, name), '#'))
		return name;
	text_printf(&text, "%s#%u", trace_string(trace, name), number);
	name = strings_intern(&trace->strings, whole_text(&text));
	text_free(&text);
	return name;
}

static void add_steps(struct trace *trace, struct rank *rank, uint32_t *ids, size_t count)
{
	sort_ids(ids, count, starts_before, trace->slices.at);
	for (size_t i = 0; i < count; i++) {
		const struct slice *slice = &trace->slices.at[ids[i]];

		/* A step inside another is part of it. */
		if (rank->step_count && slice->end <= trace->steps.at[trace->steps.count - 1].end)
			continue;
		*vector_add(&trace->steps) = (struct step){
			.name = step_name(trace, slice->type, rank->step_count++),
			.slice = ids[i],
			.start = slice->start,
			.end = slice->end,
			.work_end = slice->end,
		};
	}
}

void trace_end_rank(struct trace *trace)
{
	struct rank *rank = trace_last_rank(trace);
	struct endings endings = { .trace = trace };

	rank->slice_count = trace->slices.count - rank->first_slice;
	rank->track_count = trace->tracks.count - rank->first_track;
	rank->start = INT64_MAX;
	rank->end = INT64_MIN;
	distribute_slices(trace, rank, &endings);
	cover_points(trace, rank, &trace->instants);
	cover_points(trace, rank, &trace->counters);
	cover_points(trace, rank, &trace->samples);
	if (rank->end < rank->start)
		rank->start = rank->end = 0;

	if (rank->slice_count >= PARALLEL_FROM_SLICES) {
		parallel_for(rank->track_count + 1, run_ending, &endings);
	} else {
		for (size_t job = 0; job <= rank->track_count; job++)
			run_ending(&endings, job);
	}
	add_steps(trace, rank, endings.steps.at, endings.steps.count);
	free(endings.correlated.at);
	free(endings.steps.at);
}

static void extend_steps(struct trace *trace, const struct track *track)
{
	for (size_t i = 0; i < track->slice_count; i++) {
		const struct slice *slice = &trace->slices.at[track->slices[i]];
		uint32_t step;

		if (!kind_is_activity(slice->kind) || slice->launcher == NONE)
			continue;
		step = trace_step_of(trace, slice);
		if (step != NONE && slice->end > trace->steps.at[step].work_end)
			trace->steps.at[step].work_end = slice->end;
	}
}

void trace_arrange(struct trace *trace)
{
	vector_for_each(track, &trace->tracks) {
		arrange_track(trace->slices.at, track);
		if (track->kind == TRACK_DEVICE)
			extend_steps(trace, track);
	}
}

int trace_finish(struct trace *trace)
{
	int64_t *bases = allocate(trace->ranks.count, sizeof(*bases));
	int ret;

	vector_for_each(track, &trace->tracks) {
		if (track->kind == TRACK_DEVICE)
			extend_steps(trace, track);
	}
	for (size_t i = 0; i < trace->ranks.count; i++)
		bases[i] = trace->ranks.at[i].file_base_ns;
	ret = trace_shift_ranks(trace, bases);
	free(bases);
	return ret;
}
