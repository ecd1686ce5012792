// SPDX-License-Identifier: MIT
#include "atrace/model/trace.h"

#include <errno.h>
#include <sys/param.h>

#define MAX_SPAN_NS (INT64_MAX / 2)

void trace_free(struct trace *trace)
{
	vector_for_each(track, &trace->tracks)
		free(track->slices);
	strings_free(&trace->strings);
	strings_free(&trace->details);
	free(trace->ranks.at);
	free(trace->tracks.at);
	free(trace->slices.at);
	free(trace->args.at);
	free(trace->shapes.at);
	free(trace->steps.at);
	free(trace->waits.at);
	free(trace->states.at);
	free(trace->completions.at);
	free(trace->track_clocks.at);
	free(trace->flows.at);
	free(trace->instants.at);
	free(trace->counters.at);
	free(trace->frames.at);
	free(trace->samples.at);
	free(trace->tallies.at);
	free(trace->probings.at);
	free(trace->notes.at);
	*trace = (struct trace){ 0 };
}

uint64_t trace_dropped_events(const struct trace *trace)
{
	uint64_t count = 0;

	vector_for_each(rank, &trace->ranks) {
		count += rank->lost_events;
		for (int kind = 0; kind < REPAIR_KINDS; kind++)
			count += repair_drops(kind) ? rank->repairs[kind].count : 0;
	}
	return count;
}

uint32_t trace_step_at(const struct trace *trace, uint32_t rank, int64_t time)
{
	uint32_t first = trace->ranks.at[rank].first_step;
	uint32_t low = first, high = first + trace->ranks.at[rank].step_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (trace->steps.at[middle].start <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low > first && time < trace->steps.at[low - 1].end ? low - 1 : NONE;
}

uint32_t trace_step_of(const struct trace *trace, const struct slice *slice)
{
	if (slice->launcher != NONE)
		slice = &trace->slices.at[slice->launcher];
	return trace_step_at(trace, trace->tracks.at[slice->track].rank, slice->start);
}

size_t track_count_until(const struct trace *trace, const struct track *track, int64_t time)
{
	size_t low = 0, high = track->slice_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (trace->slices.at[track->slices[middle]].start <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t trace_operator_of(const struct trace *trace, uint32_t slice)
{
	if (trace->slices.at[slice].launcher != NONE)
		slice = trace->slices.at[slice].launcher;
	while (slice != NONE && trace->slices.at[slice].kind != SLICE_OPERATOR)
		slice = trace->slices.at[slice].parent;
	return slice;
}

static void shift_rank(struct trace *trace, struct rank *rank, int64_t shift)
{
	rank->start += shift;
	rank->end += shift;
	for (uint32_t i = 0; i < rank->slice_count; i++) {
		trace->slices.at[rank->first_slice + i].start += shift;
		trace->slices.at[rank->first_slice + i].end += shift;
	}
	for (uint32_t i = 0; i < rank->step_count; i++) {
		struct step *step = &trace->steps.at[rank->first_step + i];

		step->start += shift;
		step->end += shift;
		step->work_end += shift;
	}
}

static void shift_points(struct trace *trace, const int64_t *shifts)
{
	const struct track *tracks = trace->tracks.at;

	vector_for_each(flow, &trace->flows) {
		flow->from_time += shifts[tracks[trace->slices.at[flow->from].track].rank];
		flow->to_time += shifts[tracks[trace->slices.at[flow->to].track].rank];
	}
	vector_for_each(instant, &trace->instants)
		instant->time += shifts[tracks[instant->track].rank];
	vector_for_each(counter, &trace->counters)
		counter->time += shifts[tracks[counter->track].rank];
	vector_for_each(sample, &trace->samples)
		sample->time += shifts[tracks[sample->track].rank];
	vector_for_each(tally, &trace->tallies)
		tally->slowest_start += shifts[tally->rank];
}

int trace_shift_ranks(struct trace *trace, const int64_t *shifts_ns)
{
	__int128 first = INT64_MAX, last = INT64_MIN;
	int64_t *shifts, base;

	for (size_t i = 0; i < trace->ranks.count; i++) {
		const struct rank *rank = &trace->ranks.at[i];

		if (rank->track_count) {
			first = MIN(first, (__int128)rank->start + shifts_ns[i]);
			last = MAX(last, (__int128)rank->end + shifts_ns[i]);
		}
	}
	if (last < first)
		return 0;
	if (last - first > MAX_SPAN_NS || __builtin_add_overflow(trace->base_ns, first, &base))
		return -ERANGE;

	shifts = allocate(trace->ranks.count, sizeof(*shifts));
	for (size_t i = 0; i < trace->ranks.count; i++) {
		shifts[i] = trace->ranks.at[i].track_count ? shifts_ns[i] - first : 0;
		shift_rank(trace, &trace->ranks.at[i], shifts[i]);
	}
	shift_points(trace, shifts);
	free(shifts);
	trace->base_ns = base;
	trace->end = last - first;
	return 0;
}
