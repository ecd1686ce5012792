// SPDX-License-Identifier: MIT
#include "atrace/analysis/device.h"

#include <sys/param.h>

#include "atrace/model/intervals.h"
#include "atrace/model/sort.h"

typedef VECTOR(uint32_t) id_list;
typedef VECTOR(int64_t) delay_list;

struct survey {
	const struct trace *trace;
	struct device_report *report;
	bool *has_launched; /* by slice */
	struct map launch_ids;
	VECTOR(delay_list) delays; /* by launch row */
};

static bool starts_before(const void *slices, uint32_t a, uint32_t b)
{
	return ((const struct slice *)slices)[a].start < ((const struct slice *)slices)[b].start;
}

/* @activities are in order of start, here and below. */
static void find_totals(const struct trace *trace, const id_list *activities,
			struct device_totals *totals)
{
	interval_set sets[SLICE_KINDS] = { 0 }, busy = { 0 }, overlap = { 0 };

	vector_for_each(id, activities) {
		const struct slice *slice = &trace->slices.at[*id];

		totals->activities++;
		totals->linked += slice->launcher != NONE;
		totals->span_ns = MAX(totals->span_ns,
				      slice->end - trace->slices.at[activities->at[0]].start);
		intervals_append(&sets[slice->kind], slice->start, slice->end);
		intervals_append(&busy, slice->start, slice->end);
	}
	intervals_intersect(&overlap, &sets[SLICE_COMPUTE], &sets[SLICE_COMMUNICATION]);
	totals->idle_ns = totals->span_ns - intervals_length(&busy);
	totals->compute_ns = intervals_length(&sets[SLICE_COMPUTE]);
	totals->communication_ns = intervals_length(&sets[SLICE_COMMUNICATION]);
	totals->memory_ns = intervals_length(&sets[SLICE_MEMORY]);
	totals->overlap_ns = intervals_length(&overlap);

	for (int kind = 0; kind < SLICE_KINDS; kind++)
		free(sets[kind].at);
	free(busy.at);
	free(overlap.at);
}

static void add_totals(struct device_totals *sum, const struct device_totals *part)
{
	sum->activities += part->activities;
	sum->linked += part->linked;
	add_ns(&sum->span_ns, part->span_ns);
	add_ns(&sum->idle_ns, part->idle_ns);
	add_ns(&sum->compute_ns, part->compute_ns);
	add_ns(&sum->communication_ns, part->communication_ns);
	add_ns(&sum->memory_ns, part->memory_ns);
	add_ns(&sum->overlap_ns, part->overlap_ns);
}

static void blame(struct idle_share *share, int64_t ns)
{
	share->gaps += ns > 0;
	add_ns(&share->total_ns, ns);
	share->max_ns = MAX(share->max_ns, ns);
}

static void explain_gap(struct survey *survey, int64_t from, const struct slice *next)
{
	struct idle_share *idle = survey->report->idle;
	const struct slice *call;
	int64_t asked;

	if (next->launcher == NONE) {
		blame(&idle[IDLE_UNKNOWN], next->start - from);
		return;
	}
	call = &survey->trace->slices.at[next->launcher];
	asked = MIN(MAX(call->start, from), next->start);
	blame(&idle[IDLE_HOST], asked - from);
	blame(&idle[call->end > from ? IDLE_LAUNCH : IDLE_QUEUED], next->start - asked);
}

static void add_launch(struct survey *survey, const struct slice *slice)
{
	const struct slice *call = &survey->trace->slices.at[slice->launcher];
	uint32_t *id = map_at(&survey->launch_ids, call->type);
	int64_t delay = MAX(slice->start - call->end, 0);
	delay_list *delays;

	if (*id == NONE) {
		*id = survey->delays.count;
		*vector_add(&survey->delays) = (delay_list){ 0 };
		*vector_add(&survey->report->launches) = (struct launch_row){ .name = call->type };
	}
	delays = &survey->delays.at[*id];
	*vector_add(delays) = delay;
	add_ns(&survey->report->launches.at[*id].total_ns, delay);
	survey->has_launched[slice->launcher] = true;
}

static void find_waiting(struct survey *survey, const id_list *activities)
{
	int64_t busy_until = 0;

	vector_for_each(id, activities) {
		const struct slice *slice = &survey->trace->slices.at[*id];

		if (id != activities->at && slice->start > busy_until)
			explain_gap(survey, busy_until, slice);
		busy_until = MAX(busy_until, slice->end);
		if (slice->launcher != NONE && !survey->has_launched[slice->launcher])
			add_launch(survey, slice);
	}
}

static void survey_steps(struct survey *survey, const struct rank *rank, const id_list *activities)
{
	id_list *lists = allocate(rank->step_count, sizeof(*lists));

	vector_for_each(id, activities) {
		uint32_t step = trace_step_of(survey->trace, &survey->trace->slices.at[*id]);

		if (step != NONE)
			*vector_add(&lists[step - rank->first_step]) = *id;
	}
	for (uint32_t i = 0; i < rank->step_count; i++) {
		find_totals(survey->trace, &lists[i],
			    &survey->report->by_step[rank->first_step + i]);
		free(lists[i].at);
	}
	free(lists);
}

static void survey_rank(struct survey *survey, const struct rank *rank,
			struct device_totals *totals)
{
	const struct trace *trace = survey->trace;
	id_list activities = { 0 };

	for (uint32_t i = 0; i < rank->track_count; i++) {
		const struct track *track = &trace->tracks.at[rank->first_track + i];

		for (size_t j = 0; track->kind == TRACK_DEVICE && j < track->slice_count; j++) {
			if (kind_is_activity(trace->slices.at[track->slices[j]].kind))
				*vector_add(&activities) = track->slices[j];
		}
	}
	sort_ids(activities.at, activities.count, starts_before, trace->slices.at);
	find_totals(trace, &activities, totals);
	find_waiting(survey, &activities);
	survey_steps(survey, rank, &activities);
	free(activities.at);
}

static int compare_launches(const void *first, const void *second)
{
	const struct launch_row *a = first, *b = second;

	if (a->total_ns != b->total_ns)
		return a->total_ns > b->total_ns ? -1 : 1;
	return a->name < b->name ? -1 : 1;
}

void device_report_compute(struct device_report *report, const struct trace *trace)
{
	struct survey survey = {
		.trace = trace,
		.report = report,
		.has_launched = allocate(trace->slices.count, sizeof(*survey.has_launched)),
	};

	*report = (struct device_report){
		.by_rank = allocate(trace->ranks.count, sizeof(*report->by_rank)),
		.by_step = allocate(trace->steps.count, sizeof(*report->by_step)),
	};
	for (size_t i = 0; i < trace->ranks.count; i++) {
		survey_rank(&survey, &trace->ranks.at[i], &report->by_rank[i]);
		add_totals(&report->totals, &report->by_rank[i]);
	}
	vector_for_each(delays, &survey.delays) {
		struct launch_row *row = &report->launches.at[delays - survey.delays.at];

		row->count = delays->count;
		spread_of(&row->spread, delays->at, delays->count);
		free(delays->at);
	}
	if (report->launches.count)
		qsort(report->launches.at, report->launches.count, sizeof(*report->launches.at),
		      compare_launches);
	free(survey.delays.at);
	map_free(&survey.launch_ids);
	free(survey.has_launched);
}

void device_report_free(struct device_report *report)
{
	free(report->by_rank);
	free(report->by_step);
	free(report->launches.at);
}
