// SPDX-License-Identifier: MIT
#include "atrace/report/report.h"

#include <inttypes.h>

#include "atrace/analysis/advice.h"
#include "atrace/analysis/diff.h"
#include "atrace/analysis/summary.h"
#include "common/escape.h"

extern const char report_page[], report_style[], report_script[];

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width\">\n<title>atrace report</title>\n";

void report_emit(struct sink *sink, struct text *json)
{
	const char *at = whole_text(json), *bracket;

	for (; (bracket = strchr(at, '<')); at = bracket + 1) {
		text_append_bytes(&sink->text, at, bracket - at);
		text_append(&sink->text, "\\u003c");
	}
	text_append(&sink->text, at);
	text_clear(json);
	sink_drain(sink);
}

/* Adds @sheet, unless it is empty, to the open array in @json, and frees it. */
static void add_sheet(struct text *json, struct sheet *sheet)
{
	static const char *const types[] = {
		[CELL_TEXT] = "text",
		[CELL_COUNT] = "count",
		[CELL_NS] = "ns",
		[CELL_TIME] = "time",
		[CELL_NS_CHANGE] = "ns_change",
		[CELL_RATIO] = "ratio",
		[CELL_RATIO_CHANGE] = "ratio_change",
	};
	const struct sheet_layout *layout = sheet->layout;
	const char *comma = "";

	if (sheet_rows(sheet)) {
		text_printf(json, "%s{\"key\":\"%s\",\"title\":\"%s\",\"columns\":[",
			    whole_text(json)[json->length - 1] == '[' ? "" : ",", layout->key,
			    layout->title ?: layout->key);
		for (size_t i = 0; i < layout->column_count; i++) {
			const struct column *column = &layout->columns[i];

			if (!column->title)
				continue;
			text_printf(json, "%s{\"key\":\"%s\",\"title\":\"%s\",\"type\":\"%s\"}",
				    comma, column->key, column->title, types[column->type]);
			comma = ",";
		}
		text_append(json, "],\"rows\":");
		sheet_write_json(sheet, json);
		text_append_char(json, '}');
	}
	sheet_free(sheet);
}

static void add_summary(struct text *json, const struct trace *trace)
{
	struct sheet sheets[SUMMARY_SHEETS];
	struct summary summary;

	summary_compute(&summary, trace);
	summary_fill_sheets(&summary, sheets);
	for (int i = 0; i < SUMMARY_SHEETS; i++) {
		if (((i == SHEET_DEVICE || i == SHEET_IDLE) && !summary.device.totals.activities) ||
		    (i == SHEET_RANKS && trace->ranks.count < 2))
			sheet_free(&sheets[i]);
		else
			add_sheet(json, &sheets[i]);
	}
	summary_free(&summary);
}

static void add_sheets(struct text *json, const struct study *study)
{
	struct sheet sheet;

	text_append(json, ",\"sheets\":[");
	path_fill_kinds(&study->path, &sheet);
	add_sheet(json, &sheet);
	path_fill_names(&study->path, &sheet);
	add_sheet(json, &sheet);
	if (study->collectives.all.count) {
		clocks_fill_sheet(study->clocks, &study->collectives, &study->trace, &sheet);
		add_sheet(json, &sheet);
		collectives_fill_sheet(&study->collectives, &study->trace, &sheet);
		add_sheet(json, &sheet);
	}
	add_summary(json, &study->trace);
	text_append_char(json, ']');
}

static void add_advice(struct text *json, const struct study *study)
{
	struct advice advice;
	struct sheet sheet;

	advice_compute(&advice, &study->trace, &study->path, &study->collectives);
	advice_fill_sheet(&advice, &sheet);
	write_json_member(&sheet, json);
	text_append(json, ",\"no_advice\":\"");
	advice_explain_none(&advice, json);
	text_append_char(json, '"');
	advice_free(&advice);
}

static void add_diff(struct text *json, const struct report *report)
{
	struct sheet sheet;
	struct diff diff;

	diff_compute(&diff, report->baseline, &report->study->trace);
	text_printf(json,
		    ",\"diff\":{\"per_step\":%s,\"baseline\":", diff.per_step ? "true" : "false");
	escape_json(json, report->baseline_name);
	text_append(json, ",\"sheets\":[");
	diff_fill_total(&diff, &sheet);
	add_sheet(json, &sheet);
	diff_fill_sheet(&diff, DIFF_ALL, &sheet);
	add_sheet(json, &sheet);
	text_append(json, "]}");
	diff_free(&diff);
}

void report_write(struct sink *sink, const struct report *report)
{
	const struct trace *trace = &report->study->trace;
	struct text json = { 0 };

	text_printf(&sink->text,
		    "%s<style>\n%s</style>\n%s<script id=\"data\" type=\"application/json\">", head,
		    report_style, report_page);
	text_printf(&json,
		    "{\"slices\":%zu,\"duration_ns\":%" PRId64 ",\"dropped_events\":%" PRIu64,
		    trace->slices.count, trace->end, trace_dropped_events(trace));
	text_append(&json, ",\"title\":");
	escape_json(&json, report->title);
	text_append(&json, ",\"step\":");
	escape_json(&json, report->step ?: "");
	add_advice(&json, report->study);
	add_sheets(&json, report->study);
	if (report->baseline)
		add_diff(&json, report);
	report_emit(sink, &json);
	report_write_drawings(sink, report->study);
	text_printf(&sink->text, "}</script>\n<script>\n%s</script>\n</html>\n", report_script);
	text_free(&json);
}
