// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/array.h"
#include "tests/unit/trace_dump.h"

#define PICK(array) (array)[lrand48() % ARRAY_SIZE(array)]

static struct text read_as_text(const char *json, size_t size, const struct reader_tuning *tuning)
{
	struct text out = { 0 };
	struct trace trace;

	if (trace_from_bytes(&trace, json, size, tuning, &out) == 0)
		trace_dump(&trace, &out);
	trace_free(&trace);
	return out;
}

static void assert_reads_with(const char *json, const char *expected)
{
	struct text out = read_as_text(json, strlen(json), &(struct reader_tuning){ 0 });

	if (!strstr(text_string(&out), expected))
		fail_msg("no '%s' in:\n%s", expected, out.data);
	text_free(&out);
}

static const struct marker *scalar_marker(void)
{
	const struct marker *marker = markers;

	while (marker[1].name)
		marker++;
	return marker;
}

static void vector_markers_agree_with_the_scalar_one(void **state)
{
	enum {
		BLOCKS = 256
	};
	uint64_t expected[BLOCKS], got[BLOCKS];
	char bytes[BLOCKS * MARK_BLOCK];

	(void)state;
	/* Every value falls on every place in a block. */
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i / MARK_BLOCK + i % MARK_BLOCK * 37;
	scalar_marker()->mark(bytes, BLOCKS, expected);
	for (const struct marker *marker = markers; marker->name; marker++) {
		if (!marker->is_usable())
			continue;
		marker->mark(bytes, BLOCKS, got);
		assert_memory_equal(got, expected, sizeof(got));
	}
}

/* Full of what looks like the start of an event, and of what needs repair. */
static void write_awkward_trace(struct text *json)
{
	static const char *const names[] = {
		"plain", "a}, {b",     "say \"hi\" twice",  "C:\\dir\\", "\\u00e9\\ud83d\\ude00",
		"\xff",	 "two\nlines", "{\"name\": \"x\"}",
	};
	static const char *const args[] = {
		"{}",
		"{\"correlation\": 3, \"x\": -1.5e3, \"y\": inf}",
		"{\"l\": [{\"ph\": \"X\", \"ts\": 1}, {\"ph\": \"X\", \"ts\": 2}, {\"ph\": \"B\"}]}",
		"{\"Input Dims\": [[1, 2], []], \"s\": \"}, {\\\"ph\\\": \\\"X\\\"}, {\"}",
	};
	static const char *const categories[] = { "cpu_op", "kernel", "cuda_runtime", "other" };
	static const char *const gaps[] = { ",", ", ", ",\n  ", " ,\r\n" };

	text_append(json, "{\"before\": [{\"a\": 1}, {\"a\": 2}], \"traceEvents\": [");
	for (int i = 0; i < 60; i++)
		text_printf(json,
			    "%s{\"ph\": \"%c\", \"cat\": \"%s\", \"name\": \"%s\", \"pid\": 1, "
			    "\"tid\": %ld, \"ts\": %ld.5, \"dur\": %ld, \"id\": 1, \"args\": %s}",
			    i ? PICK(gaps) : "", "XXXXBEbesfiC"[lrand48() % 12], PICK(categories),
			    PICK(names), lrand48() % 2, lrand48() % 1000, lrand48() % 100,
			    PICK(args));
	text_append(json,
		    "], \"after\": [{\"ph\": \"X\", \"ts\": 1}, {\"ph\": \"X\", \"ts\": 2}, {}], "
		    "\"baseTimeNanoseconds\": 5}");
}

static void result_does_not_depend_on_pieces_threads_or_markers(void **state)
{
	(void)state;
	srand48(1);
	for (int round = 0; round < 90; round++) {
		struct reader_tuning plain = { scalar_marker(), 1 << 20, 1 };
		struct text json = { 0 }, expected;

		write_awkward_trace(&json);
		if (round % 3 == 1)
			json.length = lrand48() % json.length;
		if (round % 3 == 2)
			json.data[lrand48() % json.length] = "\"{}[],:\\x"[lrand48() % 9];
		expected = read_as_text(json.data, json.length, &plain);
		if (round % 3 == 0)
			assert_non_null(strstr(text_string(&expected), "slice 20 "));

		for (size_t bytes = 7; bytes < 5000; bytes = bytes * 3 + round % 5) {
			struct reader_tuning tuning = { NULL, bytes, bytes > 200 ? 3 : 1 };
			struct text got = read_as_text(json.data, json.length, &tuning);

			assert_string_equal(text_string(&got), text_string(&expected));
			text_free(&got);
		}
		text_free(&expected);
		text_free(&json);
	}
}

static void assert_time_reads_as(const char *digits, int64_t ns)
{
	struct text json = { 0 }, expected = { 0 };

	text_printf(&json, "[{\"ph\":\"X\",\"ts\":%s,\"dur\":0}]", digits);
	text_printf(&expected, "base %ld\ntrack", ns);
	assert_reads_with(text_string(&json), text_string(&expected));
	text_free(&json);
	text_free(&expected);
}

static void times_keep_every_digit(void **state)
{
	struct text digits = { 0 };

	(void)state;
	assert_time_reads_as("1716422122123456.789", 1716422122123456789);
	assert_time_reads_as("\"12.5\"", 12500);
	assert_time_reads_as("-3.25", -3250);
	assert_time_reads_as("1.7164221221234568e+15", 1716422122123456800);
	assert_time_reads_as("12345E-4", 1235);
	assert_time_reads_as("0.0004999", 0);
	assert_time_reads_as("0.9995", 1000);
	assert_time_reads_as("0e999999999999999999999", 0);
	assert_time_reads_as("5e-999999999999999999999", 0);

	srand48(2);
	for (int i = 0; i < 500; i++) {
		int64_t ns = (lrand48() << 30 ^ lrand48()) >> i % 61;

		text_clear(&digits);
		text_printf(&digits, i % 2 ? "%ld.%03ld" : "%ld.%03ld000 ", ns / 1000, ns % 1000);
		assert_time_reads_as(text_string(&digits), ns);
	}
	text_free(&digits);
}

static void kept_args_are_valid_json(void **state)
{
	(void)state;
	assert_reads_with(
		"[{\"ph\": \"X\", \"ts\": 0, \"dur\": 1, \"args\": {\"a\": \"C:\\dir\", "
		"\"b\": [1, -inf, NaN, true,], \"c\": \"x \"y\" z\", \"d\": {\"e\": 007}}}]",
		"{\"a\":\"C:\\\\dir\",\"b\":[1,null,null,true],\"c\":\"x \\\"y\\\" z\","
		"\"d\":{\"e\":7}}");
}

static void waits_flows_and_points_are_resolved(void **state)
{
	static const char json[] =
		"[{\"ph\":\"X\",\"cat\":\"cuda_runtime\",\"name\":\"cudaEventRecord\",\"pid\":9,"
		"\"tid\":9,\"ts\":0,\"dur\":1,\"args\":{\"correlation\":5}},"
		"{\"ph\":\"X\",\"cat\":\"kernel\",\"name\":\"k\",\"pid\":0,\"tid\":7,\"ts\":2,\"dur\":1,"
		"\"args\":{\"stream\":7}},"
		"{\"ph\":\"X\",\"cat\":\"cuda_sync\",\"name\":\"Stream Wait Event\",\"pid\":0,\"tid\":8,"
		"\"ts\":3,\"dur\":1,\"args\":{\"stream\":8,\"wait_on_stream\":7,"
		"\"wait_on_cuda_event_record_corr_id\":5}},"
		"{\"ph\":\"f\",\"cat\":\"ac2g\",\"id\":1,\"pid\":0,\"tid\":7,\"ts\":2,\"bp\":\"e\"},"
		"{\"ph\":\"s\",\"cat\":\"ac2g\",\"id\":1,\"pid\":9,\"tid\":9,\"ts\":0},"
		"{\"ph\":\"I\",\"name\":\"mark\",\"pid\":9,\"tid\":9,\"ts\":1,\"s\":\"g\"},"
		"{\"ph\":\"C\",\"name\":\"heap\",\"pid\":9,\"ts\":1,"
		"\"args\":{\"used\":1.5,\"note\":\"x\",\"free\":\"2\"}}]";

	(void)state;
	assert_reads_with(json, "wait 2 kind 3 on 1 after 0\n"
				"flow 0 to 1\n"
				"instant mark at 1000 g\n"
				"counter heap.used at 1000 is 1.5\n"
				"counter heap.free at 1000 is 2\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vector_markers_agree_with_the_scalar_one),
		cmocka_unit_test(result_does_not_depend_on_pieces_threads_or_markers),
		cmocka_unit_test(times_keep_every_digit),
		cmocka_unit_test(kept_args_are_valid_json),
		cmocka_unit_test(waits_flows_and_points_are_resolved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
