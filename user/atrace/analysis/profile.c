// SPDX-License-Identifier: MIT
#include "atrace/analysis/profile.h"

#include <sys/param.h>

#include "atrace/analysis/costs.h"
#include "atrace/analysis/tallies.h"
#include "atrace/model/parallel.h"
#include "atrace/model/sort.h"

/* With fewer, there is no telling what is usual. */
#define OUTLIER_MIN_COUNT 8
/* How far out an outlier looks for slices that it explains. */
#define OUTLIER_REACH 32

/* Kept apart from the rows while another thread writes to those. */
struct row_spread {
	struct spread spread;
	int64_t fence; /* a slice that lasts longer is an outlier */
};

struct tally {
	const struct trace *trace;
	struct profile *profile;
	struct map row_ids[GROUPS];
	struct row_spread *spreads;
	uint32_t *row_of; /* by slice */
};

enum group group_of(const struct slice *slice)
{
	static const enum group groups[SLICE_KINDS] = {
		[SLICE_OTHER] = GROUPS,
		[SLICE_STEP] = GROUPS,
		[SLICE_ANNOTATION] = GROUP_ANNOTATIONS,
		[SLICE_FUNCTION] = GROUP_FUNCTIONS,
		[SLICE_OPERATOR] = GROUP_OPERATORS,
		[SLICE_RUNTIME] = GROUP_RUNTIME_CALLS,
		[SLICE_COMPUTE] = GROUP_KERNELS,
		[SLICE_COMMUNICATION] = GROUP_KERNELS,
		[SLICE_MEMORY] = GROUP_KERNELS,
		[SLICE_SYNC] = GROUPS,
		[SLICE_DEVICE_ANNOTATION] = GROUPS,
	};

	return groups[slice->kind];
}

const char *group_name(enum group group)
{
	static const char *const names[GROUPS] = {
		"operator", "kernel", "function", "annotation", "runtime_call",
	};

	return names[group];
}

static uint32_t find_row(struct tally *tally, enum group group, enum slice_kind kind, uint32_t name,
			 uint32_t shape)
{
	uint32_t *id = map_at(&tally->row_ids[group], map_pair(shape, name));

	if (*id == NONE) {
		*id = tally->profile->rows.count;
		*vector_add(&tally->profile->rows) =
			(struct row){ .group = group, .kind = kind, .name = name, .shape = shape };
	}
	return *id;
}

static void assign_rows(struct tally *tally)
{
	for (size_t id = 0; id < tally->trace->slices.count; id++) {
		const struct slice *slice = &tally->trace->slices.at[id];
		enum group group = group_of(slice);

		tally->row_of[id] = NONE;
		if (group == GROUPS)
			continue;
		tally->row_of[id] = find_row(tally, group, slice->kind, slice->type,
					     row_shape(tally->trace, id));
		tally->profile->rows.at[tally->row_of[id]].count++;
	}
}

static void add_cost(void *context, uint32_t id, const struct cost *cost)
{
	struct tally *tally = context;
	struct row *row;

	if (tally->row_of[id] == NONE)
		return;
	row = &tally->profile->rows.at[tally->row_of[id]];
	row->calls += !cost->only_redispatches;
	add_ns(&row->self_ns, cost->self_ns);
	add_ns(&row->self_device_ns, cost->self_device_ns);
	if (row->group != GROUP_FUNCTIONS || !cost->is_recursive) {
		add_ns(&row->total_ns, slice_duration(&tally->trace->slices.at[id]));
		add_ns(&row->device_ns, cost->device_ns);
	}
}

/* The calls of `record --profile`, which were added up as they ended. */
static void add_tallied(struct tally *tally)
{
	tally_list list = { 0 };

	tallies_by_name(tally->trace, false, &list);
	vector_for_each(calls, &list) {
		uint32_t id = find_row(tally, GROUP_FUNCTIONS, SLICE_FUNCTION, calls->name, 0);
		struct row *row = &tally->profile->rows.at[id];

		if (!row->count)
			row->spread = tally_spread(calls);
		row->count += calls->count;
		row->calls += calls->count;
		add_ns(&row->total_ns, calls->total_ns);
		add_ns(&row->self_ns, calls->self_ns);
	}
	free(list.at);
}

/* Measured calls give a function's times. Only without any do its samples stand in. */
static void add_samples(struct tally *tally)
{
	const struct trace *trace = tally->trace;
	size_t *last_seen = allocate(strings_count(&trace->strings), sizeof(*last_seen));

	for (size_t i = 0; i < trace->samples.count; i++) {
		const struct sample *sample = &trace->samples.at[i];

		for (uint32_t at = sample->frame; at != NONE; at = trace->frames.at[at].caller) {
			uint32_t name = trace->frames.at[at].name;
			uint32_t id = find_row(tally, GROUP_FUNCTIONS, SLICE_FUNCTION, name, 0);
			struct row *row = &tally->profile->rows.at[id];
			int64_t weight = row->count ? 0 : sample->weight_ns;

			if (last_seen[name] == i + 1)
				continue;
			last_seen[name] = i + 1;
			row->samples++;
			add_ns(&row->total_ns, weight);
			if (at == sample->frame) {
				row->self_samples++;
				add_ns(&row->self_ns, weight);
			}
		}
	}
	free(last_seen);
}

/* Tukey's far fence, but at least twice the median. */
static int64_t fence_of(const struct spread *spread, uint64_t count)
{
	if (count < OUTLIER_MIN_COUNT)
		return INT64_MAX;
	return round_ns(fmax(2.0 * spread->p50, spread->p75 + 3.0 * (spread->p75 - spread->p25)));
}

static void find_spreads(struct tally *tally)
{
	struct profile *profile = tally->profile;
	const struct trace *trace = tally->trace;
	int64_t *durations = reallocate(NULL, trace->slices.count, sizeof(*durations));
	int64_t **next = allocate(profile->rows.count, sizeof(*next));
	size_t used = 0;

	for (size_t i = 0; i < profile->rows.count; i++) {
		next[i] = durations + used;
		used += profile->rows.at[i].count;
	}
	for (size_t id = 0; id < trace->slices.count; id++) {
		if (tally->row_of[id] != NONE)
			*next[tally->row_of[id]]++ = slice_duration(&trace->slices.at[id]);
	}
	for (size_t i = 0; i < profile->rows.count; i++) {
		uint64_t count = profile->rows.at[i].count;

		spread_of(&tally->spreads[i].spread, next[i] - count, count);
		tally->spreads[i].fence = fence_of(&tally->spreads[i].spread, count);
	}
	free(next);
	free(durations);
}

/* By how much an outlier exceeds its row's median; 0 for any other slice. */
static inline int64_t excess_of(const struct tally *tally, uint32_t id)
{
	int64_t duration = slice_duration(&tally->trace->slices.at[id]);
	uint32_t row = tally->row_of[id];

	if (row == NONE || duration <= tally->spreads[row].fence)
		return 0;
	return duration - tally->spreads[row].spread.p50;
}

static bool loses_more(const void *tally, uint32_t a, uint32_t b)
{
	return excess_of(tally, a) > excess_of(tally, b);
}

/* One stall makes outliers of all the slices around it. Only the innermost is of interest. */
static void mark_explained(const struct tally *tally, uint32_t id, bool *explained)
{
	int64_t excess = excess_of(tally, id);

	for (int i = 0; i < OUTLIER_REACH; i++) {
		id = tally->trace->slices.at[id].parent;
		if (id == NONE)
			break;
		explained[id] |= excess >= excess_of(tally, id) / 2;
	}
}

static void find_outliers(struct tally *tally)
{
	bool *explained = allocate(tally->trace->slices.count, sizeof(*explained));
	VECTOR(uint32_t) found = { 0 };
	uint32_t worst[2 * MAX_OUTLIERS];
	size_t count = 0;
	int64_t least = 0;

	for (size_t id = 0; id < tally->trace->slices.count; id++) {
		if (excess_of(tally, id)) {
			*vector_add(&found) = id;
			mark_explained(tally, id, explained);
		}
	}
	vector_for_each(id, &found) {
		if (explained[*id] || excess_of(tally, *id) <= least)
			continue;
		worst[count++] = *id;
		if (count == 2 * MAX_OUTLIERS) {
			sort_ids(worst, count, loses_more, tally);
			count = MAX_OUTLIERS;
			least = excess_of(tally, worst[count - 1]);
		}
	}
	sort_ids(worst, count, loses_more, tally);
	for (size_t i = 0; i < MIN(count, MAX_OUTLIERS); i++)
		*vector_add(&tally->profile->outliers) =
			(struct outlier){ worst[i],
					  tally->spreads[tally->row_of[worst[i]]].spread.p50 };
	free(found.at);
	free(explained);
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct row *a = first, *b = second;
	const struct trace *trace = context;

	if (a->total_ns != b->total_ns)
		return a->total_ns > b->total_ns ? -1 : 1;
	return strcmp(trace_string(trace, a->name), trace_string(trace, b->name)) ?:
		       strcmp(strings_get(&trace->details, a->shape),
			      strings_get(&trace->details, b->shape));
}

static void compute_part(void *context, size_t part)
{
	struct tally *tally = context;

	if (part == 0) {
		costs_visit(tally->trace, add_cost, tally);
	} else {
		find_spreads(tally);
		find_outliers(tally);
	}
}

void profile_compute(struct profile *profile, const struct trace *trace)
{
	struct tally tally = {
		.trace = trace,
		.profile = profile,
		.row_of = allocate(trace->slices.count, sizeof(*tally.row_of)),
	};

	*profile = (struct profile){ 0 };
	assign_rows(&tally);
	if (profile->rows.count) {
		tally.spreads = allocate(profile->rows.count, sizeof(*tally.spreads));
		parallel_for(2, compute_part, &tally);
		for (size_t i = 0; i < profile->rows.count; i++)
			profile->rows.at[i].spread = tally.spreads[i].spread;
	}
	add_tallied(&tally);
	add_samples(&tally);
	if (profile->rows.count)
		qsort_r(profile->rows.at, profile->rows.count, sizeof(*profile->rows.at),
			compare_rows, (void *)trace);
	free(tally.spreads);
	for (int group = 0; group < GROUPS; group++)
		map_free(&tally.row_ids[group]);
	free(tally.row_of);
}

void profile_free(struct profile *profile)
{
	free(profile->rows.at);
	free(profile->outliers.at);
}
