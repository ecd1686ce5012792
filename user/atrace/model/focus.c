// SPDX-License-Identifier: MIT
#include "atrace/model/focus.h"

#include <sys/param.h>

#include "atrace/wire/traceparent.h"

#define KEY "\"traceparent\""

struct period {
	int64_t start, end;
};

typedef VECTOR(struct period) periods;

struct focus {
	struct trace *trace;
	uint32_t *ids; /* by slice: NONE to drop it; in the end, its new index */
	periods *busy; /* by track: when it served the request, in order */
	struct period whole;
};

/* Keeps the items of @vector for which @condition, which may change @item, holds. */
#define vector_filter(item, vector, condition) \
	do { \
		size_t kept_ = 0; \
		vector_for_each(item, vector) { \
			if (condition) \
				(vector)->at[kept_++] = *item; \
		} \
		(vector)->count = kept_; \
	} while (0)

/* A slice without a traceparent serves whatever the one around it does. */
static bool serves(const char *args, const char *trace_id, bool inherited)
{
	const char *header = strstr(args, KEY);

	for (inherited &= !header; header; header = strstr(header, KEY)) {
		header += strlen(KEY);
		header += strspn(header, ": \t\r\n\"");
		if (strnlen(header, TRACE_ID_OFFSET) == TRACE_ID_OFFSET &&
		    strncmp(header + TRACE_ID_OFFSET, trace_id, TRACE_ID_LENGTH) == 0)
			return true;
	}
	return inherited;
}

static bool is_kept(const struct focus *focus, uint32_t slice)
{
	return slice != NONE && focus->ids[slice] != NONE;
}

static void widen(struct period *period, const struct slice *slice)
{
	period->start = MIN(period->start, slice->start);
	period->end = MAX(period->end, slice->end);
}

static void keep(struct focus *focus, uint32_t slice)
{
	focus->ids[slice] = slice;
	widen(&focus->whole, &focus->trace->slices.at[slice]);
}

static void choose_on_track(struct focus *focus, uint32_t track_id, const char *trace_id)
{
	const struct trace *trace = focus->trace;
	const struct track *track = &trace->tracks.at[track_id];
	periods *busy = &focus->busy[track_id];

	for (size_t i = 0; i < track->slice_count; i++) {
		uint32_t id = track->slices[i];
		const struct slice *slice = &trace->slices.at[id];

		if (!serves(slice_args(trace, id), trace_id, is_kept(focus, slice->parent)))
			continue;
		keep(focus, id);
		if (busy->count && slice->start <= busy->at[busy->count - 1].end)
			widen(&busy->at[busy->count - 1], slice);
		else
			*vector_add(busy) = (struct period){ slice->start, slice->end };
	}
}

/* The first period of @track that meets the time from @start to @end, or NULL. */
static const struct period *meeting(const struct focus *focus, uint32_t track, int64_t start,
				    int64_t end)
{
	const periods *busy = &focus->busy[track];
	size_t low = 0, high = busy->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (busy->at[middle].end < start)
			low = middle + 1;
		else
			high = middle;
	}
	return low < busy->count && busy->at[low].start <= end ? &busy->at[low] : NULL;
}

static void choose_consequences(struct focus *focus)
{
	struct trace *trace = focus->trace;

	for (size_t i = 0; i < trace->slices.count; i++) {
		if (is_kept(focus, trace->slices.at[i].launcher))
			keep(focus, i);
	}
	vector_for_each(completion, &trace->completions) {
		if (is_kept(focus, completion->call))
			keep(focus, completion->activity);
	}
	vector_for_each(state, &trace->states) {
		struct slice *slice = &trace->slices.at[state->slice];
		const struct period *period =
			meeting(focus, state->thread, slice->start, slice->end);

		if (!period)
			continue;
		slice->start = MAX(slice->start, period->start);
		if (!meeting(focus, state->thread, period->end + 1, slice->end))
			slice->end = MIN(slice->end, period->end);
		keep(focus, state->slice);
	}
}

/* Gives @slice its new index, and returns whether it has one. */
static bool follow(const struct focus *focus, uint32_t *slice)
{
	if (*slice != NONE)
		*slice = focus->ids[*slice];
	return *slice != NONE;
}

static void number_slices(struct focus *focus)
{
	struct trace *trace = focus->trace;
	uint32_t count = 0;

	vector_for_each(rank, &trace->ranks) {
		uint32_t first = count;
		struct period span = { INT64_MAX, INT64_MIN };

		for (uint32_t i = rank->first_slice; i < rank->first_slice + rank->slice_count;
		     i++) {
			if (!is_kept(focus, i))
				continue;
			focus->ids[i] = count++;
			widen(&span, &trace->slices.at[i]);
		}
		rank->first_slice = first;
		rank->slice_count = count - first;
		rank->start = rank->slice_count ? span.start : focus->whole.start;
		rank->end = rank->slice_count ? span.end : focus->whole.start;
	}
}

static void drop_slices(struct focus *focus)
{
	struct trace *trace = focus->trace;

	vector_for_each(slice, &trace->slices) {
		follow(focus, &slice->parent);
		follow(focus, &slice->launcher);
	}
	vector_filter(slice, &trace->slices, is_kept(focus, slice - trace->slices.at));
	vector_filter(args, &trace->args, is_kept(focus, args - trace->args.at));
	vector_filter(shape, &trace->shapes, is_kept(focus, shape - trace->shapes.at));
	vector_for_each(track, &trace->tracks) {
		size_t count = 0;

		for (size_t i = 0; i < track->slice_count; i++) {
			if (follow(focus, &track->slices[i]))
				track->slices[count++] = track->slices[i];
		}
		track->slice_count = count;
	}
}

static void drop_steps(struct focus *focus)
{
	struct trace *trace = focus->trace;
	uint32_t first = 0;

	vector_filter(step, &trace->steps, follow(focus, &step->slice));
	vector_for_each(rank, &trace->ranks)
		rank->step_count = 0;
	vector_for_each(step, &trace->steps)
		trace->ranks.at[slice_rank(trace, step->slice)].step_count++;
	vector_for_each(rank, &trace->ranks) {
		rank->first_step = first;
		first += rank->step_count;
	}
}

static void drop_references(struct focus *focus)
{
	struct trace *trace = focus->trace;

	vector_for_each(wait, &trace->waits)
		follow(focus, &wait->recorded_by);
	vector_for_each(state, &trace->states)
		follow(focus, &state->activity);
	vector_filter(wait, &trace->waits, follow(focus, &wait->slice));
	vector_filter(state, &trace->states, follow(focus, &state->slice));
	vector_filter(completion, &trace->completions,
		      follow(focus, &completion->activity) && follow(focus, &completion->call));
	vector_filter(flow, &trace->flows, follow(focus, &flow->from) && follow(focus, &flow->to));
	vector_filter(mark, &trace->instants, meeting(focus, mark->track, mark->time, mark->time));
	vector_filter(sample, &trace->samples,
		      meeting(focus, sample->track, sample->time, sample->time));
	/* These are totals, which cannot be taken apart. */
	trace->tallies.count = 0;
	vector_filter(counter, &trace->counters,
		      counter->time >= focus->whole.start && counter->time <= focus->whole.end);
}

bool trace_focus(struct trace *trace, const char *trace_id)
{
	struct focus focus = {
		.trace = trace,
		.ids = allocate(trace->slices.count, sizeof(*focus.ids)),
		.busy = allocate(trace->tracks.count, sizeof(*focus.busy)),
		.whole = { INT64_MAX, INT64_MIN },
	};
	bool found;

	memset(focus.ids, 0xff, trace->slices.count * sizeof(*focus.ids));
	for (size_t i = 0; i < trace->tracks.count; i++)
		choose_on_track(&focus, i, trace_id);
	found = focus.whole.start <= focus.whole.end;
	if (found) {
		int64_t *no_shifts = allocate(trace->ranks.count, sizeof(*no_shifts));

		choose_consequences(&focus);
		number_slices(&focus);
		drop_slices(&focus);
		drop_steps(&focus);
		drop_references(&focus);
		trace_shift_ranks(trace, no_shifts);
		free(no_shifts);
	}
	for (size_t i = 0; i < trace->tracks.count; i++)
		free(focus.busy[i].at);
	free(focus.busy);
	free(focus.ids);
	return found;
}
