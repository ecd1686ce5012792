// SPDX-License-Identifier: MIT
#include "atrace/analysis/summary.h"

#include "atrace/analysis/hotspots.h"
#include "atrace/analysis/tallies.h"
#include "atrace/analysis/threads.h"
#include "atrace/analysis/tiles.h"
#include "atrace/model/parallel.h"
#include "common/array.h"

/* clang-format off */
#define DEVICE_COLUMNS(flags, link_flags)					\
	{ "activities", "ACTIVITIES", CELL_COUNT, flags },			\
	{ "linked", "LINKED", CELL_COUNT, link_flags },				\
	{ "span_ns", "SPAN", CELL_NS, flags },					\
	{ "idle_ns", "IDLE", CELL_NS, flags },					\
	{ "compute_ns", "COMPUTE", CELL_NS, flags },				\
	{ "communication_ns", "COMM", CELL_NS, flags },				\
	{ "memory_ns", "MEMORY", CELL_NS, flags },				\
	{ "overlap_ns", "OVERLAP", CELL_NS, flags }

#define SPREAD_COLUMNS								\
	{ "min_ns", "MIN", CELL_NS, COLUMN_IF_KNOWN },					\
	{ "mean_ns", "MEAN", CELL_NS, COLUMN_DETAIL },				\
	{ "p50_ns", "P50", CELL_NS, COLUMN_IF_KNOWN },					\
	{ "p90_ns", "P90", CELL_NS, COLUMN_DETAIL },				\
	{ "p99_ns", "P99", CELL_NS, COLUMN_IF_KNOWN },					\
	{ "max_ns", "MAX", CELL_NS, COLUMN_IF_KNOWN },					\
	{ "stddev_ns", "STDDEV", CELL_NS, COLUMN_IF_KNOWN }

#define HOST_COLUMNS								\
	{ "total_ns", "TOTAL", CELL_NS, 0 },					\
	{ "self_ns", "SELF", CELL_NS, 0 },					\
	{ "device_ns", "DEVICE", CELL_NS, COLUMN_IF_ANY },			\
	{ "self_device_ns", "SELF-DEVICE", CELL_NS, COLUMN_DETAIL },		\
	SPREAD_COLUMNS

static const struct column device_columns[] = { DEVICE_COLUMNS(0, 0) };

static const struct column idle_columns[] = {
	{ "meaning", "CAUSE", CELL_TEXT, 0 },
	{ "cause", NULL, CELL_TEXT, 0 },
	{ "gaps", "GAPS", CELL_COUNT, 0 },
	{ "total_ns", "TOTAL", CELL_NS, 0 },
	{ "share", "SHARE", CELL_RATIO, 0 },
	{ "max_ns", "LONGEST", CELL_NS, 0 },
};

static const struct column rank_columns[] = {
	{ "file", "FILE", CELL_TEXT, 0 },
	{ "rank", "RANK", CELL_COUNT, 0 },
	{ "host", "HOST", CELL_TEXT, COLUMN_DETAIL },
	{ "start_ns", "START", CELL_TIME, COLUMN_DETAIL },
	{ "duration_ns", "DURATION", CELL_NS, 0 },
	{ "steps", "STEPS", CELL_COUNT, COLUMN_DETAIL },
	{ "mean_step_ns", "STEP", CELL_NS, 0 },
	DEVICE_COLUMNS(COLUMN_IF_ANY, COLUMN_DETAIL),
};

static const struct column step_columns[] = {
	{ "name", "STEP", CELL_TEXT, 0 },
	{ "rank", "RANK", CELL_COUNT, COLUMN_IF_ANY },
	{ "start_ns", "START", CELL_TIME, 0 },
	{ "duration_ns", "HOST", CELL_NS, 0 },
	{ "window_ns", "WITH-DEVICE", CELL_NS, COLUMN_DETAIL },
	DEVICE_COLUMNS(COLUMN_IF_ANY, COLUMN_DETAIL),
};

static const struct column operator_columns[] = {
	{ "name", "OPERATOR", CELL_TEXT, 0 },
	{ "count", "COUNT", CELL_COUNT, 0 },
	{ "calls", "CALLS", CELL_COUNT, COLUMN_DETAIL },
	HOST_COLUMNS,
	{ "shape", "SHAPE", CELL_TEXT, COLUMN_OPTIONAL },
};

static const struct column kernel_columns[] = {
	{ "name", "KERNEL", CELL_TEXT, 0 },
	{ "count", "COUNT", CELL_COUNT, 0 },
	{ "total_ns", "TOTAL", CELL_NS, 0 },
	{ "share", "SHARE", CELL_RATIO, 0 },
	SPREAD_COLUMNS,
	{ "class", "CLASS", CELL_TEXT, COLUMN_DETAIL },
};

static const struct column function_columns[] = {
	{ "name", "FUNCTION", CELL_TEXT, 0 },
	{ "count", "COUNT", CELL_COUNT, COLUMN_IF_ANY },
	{ "samples", "SAMPLES", CELL_COUNT, COLUMN_IF_ANY },
	{ "self_samples", "SELF-SAMPLES", CELL_COUNT, COLUMN_DETAIL },
	HOST_COLUMNS,
};

static const struct column region_columns[] = {
	{ "name", "NAME", CELL_TEXT, 0 },
	{ "count", "COUNT", CELL_COUNT, 0 },
	HOST_COLUMNS,
};

static const struct column launch_columns[] = {
	{ "name", "CALL", CELL_TEXT, 0 },
	{ "count", "COUNT", CELL_COUNT, 0 },
	{ "total_ns", "TOTAL", CELL_NS, 0 },
	SPREAD_COLUMNS,
};

static const struct column outlier_columns[] = {
	{ "name", "NAME", CELL_TEXT, 0 },
	{ "start_ns", "AT", CELL_TIME, 0 },
	{ "duration_ns", "TOOK", CELL_NS, 0 },
	{ "median_ns", "MEDIAN", CELL_NS, 0 },
	{ "rank", "RANK", CELL_COUNT, COLUMN_IF_ANY },
	{ "step", "STEP", CELL_TEXT, 0 },
	{ "kind", "KIND", CELL_TEXT, 0 },
};

static const struct column repair_columns[] = {
	{ "meaning", "WHAT", CELL_TEXT, 0 },
	{ "kind", NULL, CELL_TEXT, 0 },
	{ "action", "ACTION", CELL_TEXT, 0 },
	{ "count", "COUNT", CELL_COUNT, 0 },
	{ "first_offset", "FIRST-BYTE", CELL_COUNT, 0 },
	{ "file", "FILE", CELL_TEXT, 0 },
};

#define LAYOUT(key, title, columns) { key, title, columns, ARRAY_SIZE(columns), false }

static const struct sheet_layout layouts[SUMMARY_SHEETS] = {
	{ "device", "Device time", device_columns, ARRAY_SIZE(device_columns), true },
	LAYOUT("idle", "Why the device was idle", idle_columns),
	LAYOUT("ranks", "Ranks", rank_columns),
	LAYOUT("steps", "Steps", step_columns),
	LAYOUT("operators", "Operators", operator_columns),
	LAYOUT("kernels", "Kernels, copies and fills", kernel_columns),
	LAYOUT("functions", "Functions", function_columns),
	LAYOUT("annotations", "Annotations", region_columns),
	LAYOUT("runtime_calls", "Runtime calls", region_columns),
	LAYOUT("launches", "Launch delays", launch_columns),
	LAYOUT("outliers", "Outliers", outlier_columns),
	LAYOUT("repairs", "Repairs", repair_columns),
};
/* clang-format on */

static const struct sheet_layout *layout_of(enum summary_sheet which)
{
	static const struct sheet_layout *const elsewhere[SUMMARY_SHEETS] = {
		[SHEET_TILES] = &tiles_layout,		 [SHEET_THREADS] = &threads_layout,
		[SHEET_CALL_PATHS] = &call_paths_layout, [SHEET_MEASURES] = &measures_layout,
		[SHEET_PROBES] = &probes_layout,	 [SHEET_HOTSPOTS] = &hotspots_layout,
	};

	return elsewhere[which] ?: &layouts[which];
}

int summary_sheet_named(const char *key)
{
	for (int i = 0; i < SUMMARY_SHEETS; i++) {
		if (strcmp(key, layout_of(i)->key) == 0)
			return i;
	}
	return -1;
}

static void compute_part(void *context, size_t part)
{
	struct summary *summary = context;

	if (part == 0)
		profile_compute(&summary->profile, summary->trace);
	else
		device_report_compute(&summary->device, summary->trace);
}

void summary_compute(struct summary *summary, const struct trace *trace)
{
	summary->trace = trace;
	parallel_for(2, compute_part, summary);
}

void summary_free(struct summary *summary)
{
	profile_free(&summary->profile);
	device_report_free(&summary->device);
}

static void add_device(struct sheet *sheet, const struct device_totals *totals)
{
	sheet_number(sheet, totals->activities);
	sheet_number(sheet, totals->linked);
	sheet_number(sheet, totals->span_ns);
	sheet_number(sheet, totals->idle_ns);
	sheet_number(sheet, totals->compute_ns);
	sheet_number(sheet, totals->communication_ns);
	sheet_number(sheet, totals->memory_ns);
	sheet_number(sheet, totals->overlap_ns);
}

static void add_spread(struct sheet *sheet, const struct spread *spread, uint64_t count)
{
	int64_t values[] = {
		spread->min, round_ns(spread->mean),	 spread->p50, spread->p90, spread->p99,
		spread->max, round_ns(spread->deviation)
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		sheet_number(sheet, count ? values[i] : NO_NUMBER);
}

static void fill_idle(const struct device_report *device, struct sheet *sheet)
{
	static const char *const causes[IDLE_CAUSES][2] = {
		{ "host", "the host had launched nothing yet" },
		{ "launch", "a launch was on its way" },
		{ "queued", "work was queued, but had not started" },
		{ "unknown", "the next work has no known launch" },
	};

	for (int cause = 0; cause < IDLE_CAUSES; cause++) {
		sheet_text(sheet, causes[cause][1]);
		sheet_text(sheet, causes[cause][0]);
		sheet_number(sheet, device->idle[cause].gaps);
		sheet_number(sheet, device->idle[cause].total_ns);
		sheet_ratio(sheet, device->idle[cause].total_ns, device->totals.idle_ns);
		sheet_number(sheet, device->idle[cause].max_ns);
	}
}

/* Returns the mean length of the rank's steps. */
static int64_t add_steps(const struct summary *summary, const struct rank *rank,
			 struct sheet *sheet)
{
	int64_t total = 0;

	for (uint32_t i = rank->first_step; i < rank->first_step + rank->step_count; i++) {
		const struct step *step = &summary->trace->steps.at[i];

		sheet_text(sheet, trace_string(summary->trace, step->name));
		sheet_number(sheet, rank->number);
		sheet_number(sheet, step->start);
		sheet_number(sheet, step->end - step->start);
		sheet_number(sheet, step->work_end - step->start);
		add_device(sheet, &summary->device.by_step[i]);
		add_ns(&total, step->end - step->start);
	}
	return rank->step_count ? total / rank->step_count : NO_NUMBER;
}

static void add_repairs(const struct trace *trace, const struct rank *rank, struct sheet *sheet)
{
	for (int kind = 0; kind < REPAIR_KINDS; kind++) {
		const struct repair *repair = &rank->repairs[kind];

		if (!repair->count)
			continue;
		sheet_text(sheet, repair_texts[kind].what);
		sheet_text(sheet, repair_texts[kind].name);
		sheet_text(sheet, repair_drops(kind) ? "dropped" : "repaired");
		sheet_number(sheet, repair->count);
		sheet_number(sheet, repair->first_offset == NO_OFFSET ?
					    NO_NUMBER :
					    (int64_t)repair->first_offset);
		sheet_text(sheet, trace_string(trace, rank->path));
	}
}

static void fill_ranks(const struct summary *summary, struct sheet *sheets)
{
	const struct trace *trace = summary->trace;
	struct sheet *sheet = &sheets[SHEET_RANKS];

	vector_for_each(rank, &trace->ranks) {
		sheet_text(sheet, trace_string(trace, rank->path));
		sheet_number(sheet, rank->number);
		sheet_text(sheet, rank->host ? trace_string(trace, rank->host) : NULL);
		sheet_number(sheet, rank->start);
		sheet_number(sheet, rank->end - rank->start);
		sheet_number(sheet, rank->step_count);
		sheet_number(sheet, add_steps(summary, rank, &sheets[SHEET_STEPS]));
		add_device(sheet, &summary->device.by_rank[rank - trace->ranks.at]);
		add_repairs(trace, rank, &sheets[SHEET_REPAIRS]);
	}
}

static void add_host_row(const struct trace *trace, const struct row *row, struct sheet *sheet)
{
	if (row->group == GROUP_OPERATORS)
		sheet_number(sheet, row->calls);
	if (row->group == GROUP_FUNCTIONS) {
		sheet_number(sheet, row->samples);
		sheet_number(sheet, row->self_samples);
	}
	sheet_number(sheet, row->total_ns);
	sheet_number(sheet, row->self_ns);
	sheet_number(sheet, row->device_ns);
	sheet_number(sheet, row->self_device_ns);
	add_spread(sheet, &row->spread, row->count);
	if (row->group == GROUP_OPERATORS)
		sheet_text(sheet, row->shape ? strings_get(&trace->details, row->shape) : NULL);
}

static void fill_rows(const struct summary *summary, struct sheet *sheets)
{
	static const char *const classes[] = { "compute", "communication", "memory" };
	double kernels_ns = 0;

	vector_for_each(row, &summary->profile.rows)
		kernels_ns += row->group == GROUP_KERNELS ? row->total_ns : 0;
	vector_for_each(row, &summary->profile.rows) {
		/* These sheets are in the order of the groups. */
		struct sheet *sheet = &sheets[SHEET_OPERATORS + row->group];

		sheet_text(sheet, trace_string(summary->trace, row->name));
		sheet_number(sheet, row->count);
		if (row->group != GROUP_KERNELS) {
			add_host_row(summary->trace, row, sheet);
			continue;
		}
		sheet_number(sheet, row->total_ns);
		sheet_ratio(sheet, row->total_ns, kernels_ns);
		add_spread(sheet, &row->spread, row->count);
		sheet_text(sheet, classes[row->kind - SLICE_COMPUTE]);
	}
}

static void fill_launches(const struct summary *summary, struct sheet *sheet)
{
	vector_for_each(row, &summary->device.launches) {
		sheet_text(sheet, trace_string(summary->trace, row->name));
		sheet_number(sheet, row->count);
		sheet_number(sheet, row->total_ns);
		add_spread(sheet, &row->spread, row->count);
	}
}

static void fill_outliers(const struct summary *summary, struct sheet *sheet)
{
	const struct trace *trace = summary->trace;

	vector_for_each(outlier, &summary->profile.outliers) {
		const struct slice *slice = &trace->slices.at[outlier->slice];
		uint32_t step = trace_step_of(trace, slice);

		sheet_text(sheet, trace_string(trace, slice->type));
		sheet_number(sheet, slice->start);
		sheet_number(sheet, slice_duration(slice));
		sheet_number(sheet, outlier->median_ns);
		sheet_number(sheet, trace->ranks.at[trace->tracks.at[slice->track].rank].number);
		sheet_text(sheet,
			   step == NONE ? NULL : trace_string(trace, trace->steps.at[step].name));
		sheet_text(sheet, group_name(group_of(slice)));
	}
}

void summary_fill_sheets(const struct summary *summary, struct sheet sheets[SUMMARY_SHEETS])
{
	for (int i = 0; i < SUMMARY_SHEETS; i++)
		sheets[i] = (struct sheet){ .layout = layout_of(i) };
	add_device(&sheets[SHEET_DEVICE], &summary->device.totals);
	fill_idle(&summary->device, &sheets[SHEET_IDLE]);
	fill_ranks(summary, sheets);
	fill_rows(summary, sheets);
	fill_launches(summary, &sheets[SHEET_LAUNCHES]);
	fill_outliers(summary, &sheets[SHEET_OUTLIERS]);
	tiles_fill_sheet(summary->trace, &sheets[SHEET_TILES]);
	hotspots_fill_sheet(summary->trace, &sheets[SHEET_HOTSPOTS]);
	threads_fill_sheet(summary->trace, &sheets[SHEET_THREADS]);
	call_paths_fill_sheet(summary->trace, &sheets[SHEET_CALL_PATHS]);
	measures_fill_sheet(summary->trace, &sheets[SHEET_MEASURES]);
	probes_fill_sheet(summary->trace, &sheets[SHEET_PROBES]);
}
