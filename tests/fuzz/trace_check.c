// SPDX-License-Identifier: MIT
#include "tests/fuzz/trace_check.h"

#include <assert.h>
#include <jansson.h>

#include "atrace/analysis/advice.h"
#include "atrace/analysis/diff.h"
#include "atrace/analysis/summary.h"
#include "tests/unit/trace_dump.h"

static void check_json(const char *text)
{
	json_error_t error;
	json_t *value = json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &error);

	assert(value || json_error_code(&error) == json_error_numeric_overflow);
	json_decref(value);
}

static void check_sheet(struct sheet *sheet)
{
	struct text out = { 0 };

	sheet_write_json(sheet, &out);
	check_json(text_string(&out));
	sheet_write_aligned(sheet, 3, false, &out);
	text_free(&out);
	sheet_free(sheet);
}

static void check_path(const struct trace *trace)
{
	const struct collectives none = { 0 };
	struct advice advice;
	struct sheet sheet;
	struct path path;
	int64_t now = 0;

	path_find(&path, trace, &none, NULL);
	vector_for_each(segment, &path.segments) {
		assert(segment->start == now && segment->end > now);
		now = segment->end;
	}
	assert(now == trace->end);
	advice_compute(&advice, trace, &path, &none);
	advice_fill_sheet(&advice, &sheet);
	check_sheet(&sheet);
	advice_free(&advice);
	path_free(&path);
}

static void analyse(const struct trace *trace)
{
	struct sheet sheets[SUMMARY_SHEETS];
	struct summary summary;
	struct diff diff;

	vector_for_each(slice, &trace->slices)
		assert(0 <= slice->start && slice->start <= slice->end && slice->end <= trace->end);
	for (size_t id = 1; id < strings_count(&trace->details); id++)
		check_json(strings_get(&trace->details, id));

	summary_compute(&summary, trace);
	summary_fill_sheets(&summary, sheets);
	for (int i = 0; i < SUMMARY_SHEETS; i++)
		check_sheet(&sheets[i]);
	summary_free(&summary);

	check_path(trace);
	diff_compute(&diff, trace, trace);
	vector_for_each(change, &diff.changes)
		assert(change->verdict == VERDICT_SAME);
	diff_free(&diff);
}

void check_trace(const void *bytes, size_t size, struct text *result)
{
	struct reader_tuning whole = { NULL, size + 1024, 1 },
			     pieces = { NULL, 40 + size % 300, 1 };
	struct text other = { 0 };
	struct trace trace;

	setenv("ATRACE_THREADS", "1", 0);
	if (trace_from_bytes(&trace, bytes, size, &whole, result) == 0) {
		trace_dump(&trace, result);
		analyse(&trace);
	}
	trace_free(&trace);

	if (trace_from_bytes(&trace, bytes, size, &pieces, &other) == 0)
		trace_dump(&trace, &other);
	trace_free(&trace);
	/* Damaged compression is noticed sooner by a reader that takes more at a time. */
	assert(strcmp(text_string(result), text_string(&other)) == 0 ||
	       strstr(text_string(result), ": damaged ") || strstr(other.data, ": damaged "));
	text_free(&other);
}
