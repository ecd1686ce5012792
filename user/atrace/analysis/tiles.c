// SPDX-License-Identifier: MIT
#include "atrace/analysis/tiles.h"

#include <math.h>
#include <sys/param.h>

#include "atrace/analysis/causes.h"
#include "atrace/analysis/median.h"
#include "common/array.h"

/* A tile is slow if it takes half as long again as the others, over this many jobs. */
#define MIN_JOBS 3

struct named_times {
	uint32_t name;
	time_list times;
};

/* Frees @times. */
static int64_t take_median(time_list *times)
{
	int64_t median = times->count ? median_of(times) : NO_NUMBER;

	free(times->at);
	return median;
}

static bool is_tile(const struct trace *trace, const struct track *track)
{
	return track->slice_count && slice_is_tile_job(trace, &trace->slices.at[track->slices[0]]);
}

static void add_paces(struct tile_report *report, const struct trace *trace, uint32_t id)
{
	const struct track *track = &trace->tracks.at[id];
	VECTOR(struct named_times) groups = { 0 };
	struct map by_name = { 0 };

	for (size_t i = 0; i < track->slice_count; i++) {
		const struct slice *job = &trace->slices.at[track->slices[i]];
		uint32_t *group = map_at(&by_name, job->type);

		if (*group == NONE || !groups.at) {
			*group = groups.count;
			*vector_add(&groups) = (struct named_times){ .name = job->type };
		}
		*vector_add(&groups.at[*group].times) = slice_duration(job);
	}
	vector_for_each(group, &groups) {
		bool enough = group->times.count >= MIN_JOBS;
		struct tile_pace pace = { group->name, id, take_median(&group->times), NO_NUMBER };

		if (enough)
			*vector_add(&report->paces) = pace;
	}
	free(groups.at);
	map_free(&by_name);
}

static int compare_paces(const void *first, const void *second)
{
	const struct tile_pace *a = first, *b = second;

	if (a->name != b->name)
		return a->name < b->name ? -1 : 1;
	return compare_times(&a->median_ns, &b->median_ns);
}

void tile_report_compute(struct tile_report *report, const struct trace *trace)
{
	*report = (struct tile_report){ 0 };
	for (size_t i = 0; i < trace->tracks.count; i++) {
		if (is_tile(trace, &trace->tracks.at[i]))
			add_paces(report, trace, i);
	}
	if (!report->paces.count)
		return;
	qsort(report->paces.at, report->paces.count, sizeof(*report->paces.at), compare_paces);
	for (size_t first = 0, end = 0; first < report->paces.count; first = end) {
		struct tile_pace *paces = report->paces.at;

		while (end < report->paces.count && paces[end].name == paces[first].name)
			end++;
		for (size_t i = first; end - first > 1 && i < end; i++) {
			size_t middle = first + (end - first - 2) / 2;

			paces[i].others_ns = paces[middle + (middle >= i)].median_ns;
			*map_at(&report->ids, map_pair(paces[i].track, paces[i].name)) = i;
		}
	}
}

void tile_report_free(struct tile_report *report)
{
	free(report->paces.at);
	map_free(&report->ids);
}

int64_t tile_excess_ns(const struct tile_report *report, const struct slice *job)
{
	uint32_t id = map_get(&report->ids, map_pair(job->track, job->type));
	const struct tile_pace *pace = id == NONE ? NULL : &report->paces.at[id];

	if (!pace || pace->median_ns - pace->others_ns <= pace->others_ns / 2)
		return 0;
	return MAX(slice_duration(job) - pace->others_ns, 0);
}

static const char *device_of(const struct trace *trace, const struct track *track)
{
	return trace_string(trace, track->process_name ?: track->pid);
}

static const char *name_of(const struct trace *trace, const struct track *track)
{
	return trace_string(trace, track->thread_name ?: track->tid);
}

void append_tile_name(struct text *out, const struct trace *trace, uint32_t track)
{
	text_printf(out, "%.64s %.32s", device_of(trace, &trace->tracks.at[track]),
		    name_of(trace, &trace->tracks.at[track]));
}

static const struct column tile_columns[] = {
	{ "name", "TILE", CELL_TEXT, 0 },
	{ "device", "DEVICE", CELL_TEXT, 0 },
	{ "jobs", "JOBS", CELL_COUNT, 0 },
	{ "linked", "LINKED", CELL_COUNT, 0 },
	{ "awaited", "AWAITED", CELL_COUNT, 0 },
	{ "total_ns", "TOTAL", CELL_NS, 0 },
	{ "launch_p50_ns", "LAUNCH", CELL_NS, 0 },
	{ "run_p50_ns", "RUN", CELL_NS, 0 },
	{ "return_p50_ns", "RETURN", CELL_NS, 0 },
	{ "clock_offset_ns", "OFFSET", CELL_NS_CHANGE, COLUMN_DETAIL },
	{ "clock_drift_ppm", "DRIFT PPM", CELL_COUNT, COLUMN_DETAIL },
};

const struct sheet_layout tiles_layout = {
	"tiles", "Tiles, with median times", tile_columns, ARRAY_SIZE(tile_columns), false,
};

static void add_clock(const struct trace *trace, uint32_t track, struct sheet *sheet)
{
	const struct track_clock *found = NULL;

	vector_for_each(clock, &trace->track_clocks)
		found = clock->track == track ? clock : found;
	sheet_number(sheet, found ? found->offset_ns : NO_NUMBER);
	sheet_number(sheet,
		     found && fabs(found->drift) < 1 ? llround(found->drift * 1e6) : NO_NUMBER);
}

static void add_tile(const struct trace *trace, uint32_t id, const struct map *waiters,
		     struct sheet *sheet)
{
	const struct track *track = &trace->tracks.at[id];
	time_list launches = { 0 }, runs = { 0 }, returns = { 0 };
	const struct slice *slices = trace->slices.at;
	int64_t total = 0;

	for (size_t i = 0; i < track->slice_count; i++) {
		const struct slice *job = &slices[track->slices[i]];
		uint32_t waiter = map_get(waiters, track->slices[i]);

		add_ns(&total, slice_duration(job));
		*vector_add(&runs) = slice_duration(job);
		if (job->launcher != NONE)
			*vector_add(&launches) = job->start - slices[job->launcher].start;
		if (waiter != NONE)
			*vector_add(&returns) = slices[waiter].end - job->end;
	}
	sheet_text(sheet, name_of(trace, track));
	sheet_text(sheet, device_of(trace, track));
	sheet_number(sheet, runs.count);
	sheet_number(sheet, launches.count);
	sheet_number(sheet, returns.count);
	sheet_number(sheet, total);
	sheet_number(sheet, take_median(&launches));
	sheet_number(sheet, take_median(&runs));
	sheet_number(sheet, take_median(&returns));
	add_clock(trace, id, sheet);
}

void tiles_fill_sheet(const struct trace *trace, struct sheet *sheet)
{
	struct map waiters = { 0 };

	vector_for_each(completion, &trace->completions)
		*map_at(&waiters, completion->activity) = completion->call;
	for (size_t i = 0; i < trace->tracks.count; i++) {
		if (is_tile(trace, &trace->tracks.at[i]))
			add_tile(trace, i, &waiters, sheet);
	}
	map_free(&waiters);
}
