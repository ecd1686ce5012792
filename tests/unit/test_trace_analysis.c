// SPDX-License-Identifier: MIT
/* Properties, checked against counting every nanosecond of small random traces. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#include <cmocka.h>

#include "atrace/analysis/diff.h"
#include "atrace/analysis/summary.h"
#include "atrace/model/build.h"
#include "atrace/model/intervals.h"
#include "atrace/model/sort.h"

#define TICKS 400
#define ROUNDS 300

static void make_set(interval_set *set, bool *covered)
{
	for (int start = lrand48() % 20; start < TICKS - 30; start += lrand48() % 25) {
		int length = lrand48() % 30;

		intervals_append(set, start, start + length);
		memset(covered + start, true, length);
	}
}

static void assert_set_is(interval_set *set, const bool *covered)
{
	bool got[TICKS] = { 0 };
	int64_t length = 0, last_end = -1;

	vector_for_each(interval, set) {
		assert_true(last_end < interval->start && interval->start < interval->end);
		memset(got + interval->start, true, interval->end - interval->start);
		last_end = interval->end;
	}
	for (int i = 0; i < TICKS; i++)
		length += covered[i];
	assert_memory_equal(got, covered, TICKS);
	assert_int_equal(intervals_length(set), length);
	free(set->at);
}

static void intervals_behave_as_sets(void **state)
{
	(void)state;
	srand48(1);
	for (int round = 0; round < ROUNDS; round++) {
		bool in_a[TICKS] = { 0 }, in_b[TICKS] = { 0 }, in_both[TICKS];
		interval_set a = { 0 }, b = { 0 }, both = { 0 };

		make_set(&a, in_a);
		if (round % 10)
			make_set(&b, in_b);
		for (int i = 0; i < TICKS; i++)
			in_both[i] = in_a[i] && in_b[i];
		intervals_intersect(&both, &a, &b);
		assert_set_is(&a, in_a);
		assert_set_is(&b, in_b);
		assert_set_is(&both, in_both);
	}
}

static bool is_less(const void *values, uint32_t a, uint32_t b)
{
	return ((const int64_t *)values)[a] < ((const int64_t *)values)[b];
}

static void sorting_is_stable_and_percentiles_exact(void **state)
{
	(void)state;
	srand48(2);
	for (size_t count = 1; count < ROUNDS; count++) {
		int64_t values[ROUNDS], copy[ROUNDS];
		struct spread spread;
		uint32_t *ids;

		for (size_t i = 0; i < count; i++)
			copy[i] = values[i] = lrand48() % (count % 2 ? 5 : 1000);
		ids = sorted_ids(count, is_less, values);
		for (size_t i = 1; i < count; i++)
			assert_true(values[ids[i - 1]] < values[ids[i]] ||
				    (values[ids[i - 1]] == values[ids[i]] && ids[i - 1] < ids[i]));

		spread_of(&spread, copy, count);
		assert_int_equal(spread.min, values[ids[0]]);
		assert_int_equal(spread.p25, values[ids[(count + 3) / 4 - 1]]);
		assert_int_equal(spread.p50, values[ids[(count - 1) / 2]]);
		assert_int_equal(spread.p90, values[ids[count - count / 10 - 1]]);
		assert_int_equal(spread.p99, values[ids[count - count / 100 - 1]]);
		assert_int_equal(spread.max, values[ids[count - 1]]);
		free(ids);
	}
}

static struct slice *add(struct trace *trace, uint32_t track, enum slice_kind kind, int64_t start,
			 int64_t end)
{
	uint32_t name = strings_intern(&trace->strings, (char[]){ 'a' + lrand48() % 4, 0 });
	struct slice *slice = trace_add_slice(trace, track, kind, name, start);

	slice->end = end;
	return slice;
}

static void begin(struct trace *trace, int device_tracks)
{
	*trace = (struct trace){ 0 };
	trace_begin_rank(trace, "made up");
	trace_add_track(trace, TRACK_HOST, 0, 0);
	while (device_tracks--)
		trace_add_track(trace, TRACK_DEVICE, 0, 0);
}

static void end(struct trace *trace)
{
	trace_end_rank(trace);
	assert_int_equal(trace_finish(trace), 0);
}

static void count_ticks(const struct trace *trace, struct device_totals *totals)
{
	int64_t first = TICKS, last = 0, busy = 0;

	for (int64_t tick = 0; tick < TICKS; tick++) {
		bool active[SLICE_KINDS] = { 0 };

		vector_for_each(slice, &trace->slices)
			active[slice->kind] |= slice->start <= tick && tick < slice->end;
		totals->compute_ns += active[SLICE_COMPUTE];
		totals->communication_ns += active[SLICE_COMMUNICATION];
		totals->memory_ns += active[SLICE_MEMORY];
		totals->overlap_ns += active[SLICE_COMPUTE] && active[SLICE_COMMUNICATION];
		busy += active[SLICE_COMPUTE] || active[SLICE_COMMUNICATION] ||
			active[SLICE_MEMORY];
	}
	vector_for_each(slice, &trace->slices) {
		if (kind_is_activity(slice->kind)) {
			first = MIN(first, slice->start);
			last = MAX(last, slice->end);
		}
	}
	totals->span_ns = last - first;
	totals->idle_ns = totals->span_ns - busy;
}

static void device_totals_match_counting_and_causes_add_up(void **state)
{
	(void)state;
	srand48(3);
	for (int round = 0; round < ROUNDS; round++) {
		struct device_totals expected = { .activities = 1 + round % 30 };
		struct device_report report;
		struct trace trace;
		int64_t blamed = 0;

		begin(&trace, 3);
		for (int i = 0; i < expected.activities; i++) {
			int64_t start = lrand48() % (TICKS - 40), call = lrand48() % (TICKS - 40);

			add(&trace, 1 + lrand48() % 3, SLICE_COMPUTE + lrand48() % 3, start,
			    start + lrand48() % 40)
				->correlation = i;
			add(&trace, 1, SLICE_SYNC, call, call + 9);
			if (lrand48() % 4) {
				add(&trace, 0, SLICE_RUNTIME, call, call + 5)->correlation = i;
				expected.linked++;
			}
		}
		end(&trace);
		count_ticks(&trace, &expected);

		device_report_compute(&report, &trace);
		assert_memory_equal(&report.totals, &expected, sizeof(expected));
		for (int cause = 0; cause < IDLE_CAUSES; cause++)
			blamed += report.idle[cause].total_ns;
		assert_int_equal(blamed, expected.idle_ns);
		device_report_free(&report);
		trace_free(&trace);
	}
}

/* Inner slices come first, as tracers write them. */
static void add_tree(struct trace *trace, enum slice_kind kind, int64_t start, int64_t stop)
{
	for (int64_t at = start + lrand48() % 4; stop - at > 2;) {
		int64_t length = 1 + lrand48() % (stop - at - 1);

		add_tree(trace, kind, at, at + length);
		at += length + lrand48() % 4;
	}
	add(trace, 0, kind, start, stop);
}

static void self_times_add_up_to_the_outermost_slice(void **state)
{
	(void)state;
	srand48(4);
	for (int round = 0; round < ROUNDS; round++) {
		enum slice_kind kind = round % 2 ? SLICE_OPERATOR : SLICE_FUNCTION;
		struct profile profile;
		struct trace trace;
		int64_t self = 0;

		begin(&trace, 0);
		add_tree(&trace, kind, 0, TICKS);
		end(&trace);
		profile_compute(&profile, &trace);
		vector_for_each(row, &profile.rows) {
			assert_in_range(row->self_ns, 0, row->total_ns);
			assert_true(kind == SLICE_OPERATOR || row->total_ns <= TICKS);
			self += row->self_ns;
		}
		assert_int_equal(self, TICKS);
		profile_free(&profile);
		trace_free(&trace);
	}
}

/* Samples of main, then @in_fib of main > fib > fib. */
static void make_sampled(struct trace *trace, int in_fib)
{
	uint32_t fib;

	begin(trace, 0);
	fib = strings_intern(&trace->strings, "fib");
	*vector_add(&trace->frames) =
		(struct frame){ strings_intern(&trace->strings, "main"), NONE };
	*vector_add(&trace->frames) = (struct frame){ fib, 0 };
	*vector_add(&trace->frames) = (struct frame){ fib, 1 };
	for (int i = 0; i <= in_fib; i++)
		*vector_add(&trace->samples) = (struct sample){ 10 * i, 10, 0, i ? 2 : 0, false };
	trace_last_rank(trace)->lost_events = 7;
	end(trace);
}

static void samples_count_once_for_each_function_on_the_stack(void **state)
{
	struct trace trace, slower;
	struct profile profile;
	struct diff diff;

	(void)state;
	make_sampled(&trace, 3);
	profile_compute(&profile, &trace);
	assert_string_equal(trace_string(&trace, profile.rows.at[0].name), "main");
	assert_int_equal(profile.rows.at[0].samples, 4);
	assert_int_equal(profile.rows.at[0].self_ns, 10);
	assert_int_equal(profile.rows.at[1].samples, 3);
	assert_int_equal(profile.rows.at[1].total_ns, 30);
	assert_int_equal(trace_dropped_events(&trace), 7);

	make_sampled(&slower, 300);
	diff_compute(&diff, &trace, &slower);
	assert_string_equal(diff.changes.at[0].name, "fib");
	assert_int_equal(diff.changes.at[0].verdict, VERDICT_SLOWER);
	diff_free(&diff);
	profile_free(&profile);
	trace_free(&trace);
	trace_free(&slower);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_behave_as_sets),
		cmocka_unit_test(sorting_is_stable_and_percentiles_exact),
		cmocka_unit_test(device_totals_match_counting_and_causes_add_up),
		cmocka_unit_test(self_times_add_up_to_the_outermost_slice),
		cmocka_unit_test(samples_count_once_for_each_function_on_the_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
