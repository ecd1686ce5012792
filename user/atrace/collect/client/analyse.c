// SPDX-License-Identifier: MIT
/* The summary and the report, from one reading of the traces. */
#include <sys/param.h>

#include "atrace/analysis/advice.h"
#include "atrace/analysis/summary.h"
#include "atrace/collect/client/collection.h"
#include "atrace/report/report.h"
#include "common/array.h"
#include "common/command.h"

#define TOP_ROWS 10
/* A summary must fit in one request to an agent, and C++ names run to kilobytes. */
#define MAX_NAME_LENGTH 200

/* Frees @sheet. */
static void add_top_rows(json_t *summary, struct sheet *sheet)
{
	struct text text = { 0 };
	json_t *rows, *row;
	size_t i;

	sheet->cells.count = MIN(sheet->cells.count, TOP_ROWS * sheet->layout->column_count);
	sheet_write_json(sheet, &text);
	rows = json_loads(whole_text(&text), JSON_DECODE_ANY, NULL);
	json_array_foreach(rows, i, row) {
		char name[MAX_NAME_LENGTH + 1];

		if (snprintf(name, sizeof(name), "%s", json_member_text(row, "name")) >
		    MAX_NAME_LENGTH)
			json_object_set_new(row, "name", json_any_string(name));
	}
	json_object_set_new(summary, sheet->layout->key, rows);
	text_free(&text);
	sheet_free(sheet);
}

static void add_tables(json_t *kept, const struct trace *trace, struct text *out)
{
	static const int shown[] = { SHEET_DEVICE, SHEET_OPERATORS, SHEET_KERNELS,
				     SHEET_FUNCTIONS };
	struct sheet sheets[SUMMARY_SHEETS];
	struct summary summary;

	summary_compute(&summary, trace);
	summary_fill_sheets(&summary, sheets);
	if (trace->samples.count) {
		write_titled_table(&sheets[SHEET_HOTSPOTS], TOP_ROWS, false, out);
		sheets[SHEET_HOTSPOTS] = (struct sheet){ 0 };
	}
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		struct sheet *sheet = &sheets[shown[i]];

		if (shown[i] == SHEET_DEVICE ? summary.device.totals.activities > 0 :
					       sheet_rows(sheet) > 0) {
			text_printf(out, "\n%s\n", sheet->layout->title);
			sheet_write_aligned(sheet, TOP_ROWS, false, out);
		}
		add_top_rows(kept, sheet);
		*sheet = (struct sheet){ 0 };
	}
	for (int i = 0; i < SUMMARY_SHEETS; i++)
		sheet_free(&sheets[i]);
	summary_free(&summary);
}

static json_t *summarise(const struct study *study, struct text *out)
{
	const struct trace *trace = &study->trace;
	json_t *kept = json_pack("{s:I, s:I, s:I}", "traces", (json_int_t)trace->ranks.count,
				 "duration_ns", (json_int_t)trace->end, "dropped_events",
				 (json_int_t)trace_dropped_events(trace));
	struct advice advice;
	struct sheet sheet;

	text_printf(out, "%zu trace%s over ", trace->ranks.count,
		    trace->ranks.count == 1 ? "" : "s");
	append_duration(out, trace->end);
	if (trace_dropped_events(trace))
		text_printf(out, "; dropped events: %llu",
			    (unsigned long long)trace_dropped_events(trace));
	text_append_char(out, '\n');
	add_tables(kept, trace, out);
	if (study->collectives.all.count) {
		clocks_fill_sheet(study->clocks, &study->collectives, trace, &sheet);
		write_titled_table(&sheet, TOP_ROWS, false, out);
	}
	advice_compute(&advice, trace, &study->path, &study->collectives);
	advice_write_for_people(&advice, out);
	advice_fill_sheet(&advice, &sheet);
	add_top_rows(kept, &sheet);
	advice_free(&advice);
	return kept;
}

static int write_report(const struct collection *collection, const struct study *study)
{
	struct sink sink;

	if (sink_open(&sink, collection->report))
		return -1;
	report_write(&sink, &(struct report){ study, .title = collection->id });
	return sink_close(&sink);
}

json_t *analyse_collection(struct collection *collection, struct text *out)
{
	char *arguments[] = { "collect", collection->id, NULL };
	json_t *summary = NULL;
	struct study study;

	optind = 1;
	if (!study_load(&study, 2, arguments, 0, NULL, NULL))
		summary = summarise(&study, out);
	if (collection->report && (!summary || write_report(collection, &study)))
		collection->report = NULL;
	study_free(&study);
	return summary;
}
