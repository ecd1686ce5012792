// SPDX-License-Identifier: MIT
#include "atrace/analysis/tallies.h"

#include "common/array.h"

static const struct column call_path_columns[] = {
	{ "outline", "FUNCTION", CELL_TEXT, 0 }, { "name", NULL, CELL_TEXT, 0 },
	{ "depth", NULL, CELL_COUNT, 0 },	 { "rank", "RANK", CELL_COUNT, COLUMN_IF_ANY },
	{ "count", "COUNT", CELL_COUNT, 0 },	 { "total_ns", "TOTAL", CELL_NS, 0 },
	{ "self_ns", "SELF", CELL_NS, 0 },	 { "min_ns", "MIN", CELL_NS, 0 },
	{ "mean_ns", "MEAN", CELL_NS, 0 },	 { "max_ns", "MAX", CELL_NS, 0 },
	{ "stddev_ns", "STDDEV", CELL_NS, 0 },	 { "slowest_start_ns", "SLOWEST-AT", CELL_TIME, 0 },
};

static const struct column measure_columns[] = {
	{ "name", "FUNCTION", CELL_TEXT, 0 },
	{ "count", "COUNT", CELL_COUNT, 0 },
	{ "total_ns", "WALL", CELL_NS, 0 },
	{ "cpu_ns", "CPU", CELL_NS, COLUMN_OPTIONAL },
	{ "memory_bytes", "MEMORY", CELL_COUNT, COLUMN_OPTIONAL },
	{ "page_faults", "PAGE-FAULTS", CELL_COUNT, COLUMN_OPTIONAL },
	{ "instructions", "INSTRUCTIONS", CELL_COUNT, COLUMN_OPTIONAL },
	{ "cache_misses", "CACHE-MISSES", CELL_COUNT, COLUMN_OPTIONAL },
};

static const struct column probe_columns[] = {
	{ "method", "METHOD", CELL_TEXT, 0 },
	{ "rank", "RANK", CELL_COUNT, COLUMN_IF_ANY },
	{ "calls", "CALLS", CELL_COUNT, 0 },
	{ "estimated_ends", "NO-EXIT", CELL_COUNT, COLUMN_IF_ANY },
	{ "unmatched_exits", "NO-ENTRY", CELL_COUNT, COLUMN_IF_ANY },
	{ "call_cost_ns", "EACH", CELL_NS, 0 },
	{ "overhead_ns", "OVERHEAD", CELL_NS, 0 },
	{ "overhead", "OF-DURATION", CELL_RATIO, 0 },
};

const struct sheet_layout call_paths_layout = {
	"call_paths", "Profile of calls", call_path_columns, ARRAY_SIZE(call_path_columns), false,
};

const struct sheet_layout measures_layout = {
	"measures", "Measures of calls", measure_columns, ARRAY_SIZE(measure_columns), false,
};

const struct sheet_layout probes_layout = {
	"instrumentation",
	"Estimated cost of instrumentation",
	probe_columns,
	ARRAY_SIZE(probe_columns),
	false,
};

void tallies_by_name(const struct trace *trace, bool traced_too, tally_list *list)
{
	struct map ids = { 0 };

	vector_for_each(tally, &trace->tallies) {
		uint32_t *id;

		if (tally->is_traced && !traced_too)
			continue;
		id = map_at(&ids, tally->name);
		if (*id == NONE) {
			*id = list->count;
			*vector_add(list) = *tally;
		} else {
			tally_add(&list->at[*id], tally);
		}
	}
	map_free(&ids);
}

struct spread tally_spread(const struct tallied *tally)
{
	double of_sample = tally->count > 1 ? sqrt(tally->count / (tally->count - 1.0)) : 0;

	return (struct spread){
		.min = tally->min_ns,
		.p25 = NO_NUMBER,
		.p50 = NO_NUMBER,
		.p75 = NO_NUMBER,
		.p90 = NO_NUMBER,
		.p99 = NO_NUMBER,
		.max = tally->max_ns,
		.mean = tally->mean_ns,
		.deviation = tally->deviation_ns * of_sample,
	};
}

void call_paths_fill_sheet(const struct trace *trace, struct sheet *sheet)
{
	vector_for_each(tally, &trace->tallies) {
		if (tally->is_traced)
			continue;
		sheet_text(sheet, strings_get(&trace->details, tally->outline));
		sheet_text(sheet, trace_string(trace, tally->name));
		sheet_number(sheet, tally->depth);
		sheet_number(sheet, trace->ranks.at[tally->rank].number);
		sheet_number(sheet, tally->count);
		sheet_number(sheet, tally->total_ns);
		sheet_number(sheet, tally->self_ns);
		sheet_number(sheet, tally->min_ns);
		sheet_number(sheet, round_ns(tally->mean_ns));
		sheet_number(sheet, tally->max_ns);
		sheet_number(sheet, round_ns(tally_spread(tally).deviation));
		sheet_number(sheet, tally->slowest_start);
	}
}

static bool is_measured(const struct tallied *tally)
{
	for (int measure = 0; measure < MEASURES; measure++) {
		if (tally->measured[measure] != NOT_MEASURED)
			return true;
	}
	return false;
}

static int longest_first(const void *first, const void *second)
{
	const struct tallied *a = first, *b = second;

	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

void measures_fill_sheet(const struct trace *trace, struct sheet *sheet)
{
	tally_list list = { 0 };

	tallies_by_name(trace, true, &list);
	if (list.count)
		qsort(list.at, list.count, sizeof(*list.at), longest_first);
	vector_for_each(tally, &list) {
		if (!is_measured(tally))
			continue;
		sheet_text(sheet, trace_string(trace, tally->name));
		sheet_number(sheet, tally->count);
		sheet_number(sheet, tally->total_ns);
		for (int measure = 0; measure < MEASURES; measure++)
			sheet_number(sheet, tally->measured[measure]);
	}
	free(list.at);
}

void probes_fill_sheet(const struct trace *trace, struct sheet *sheet)
{
	vector_for_each(probing, &trace->probings) {
		const struct rank *rank = &trace->ranks.at[probing->rank];
		double cost_ns = probing->cost_ps / 1000.0;

		sheet_text(sheet, probing->method == METHOD_UPROBE ? "uprobes" : "patches");
		sheet_number(sheet, rank->number);
		sheet_number(sheet, probing->calls);
		sheet_number(sheet, probing->estimated);
		sheet_number(sheet, probing->unmatched);
		sheet_number(sheet, round_ns(cost_ns));
		sheet_number(sheet, round_ns(cost_ns * probing->calls));
		sheet_ratio(sheet, cost_ns * probing->calls, rank->end - rank->start);
	}
}
