// SPDX-License-Identifier: MIT
/* Clocks with a known offset and drift, read through brackets of random width. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "atrace/formats/clock_fit.h"
#include "atrace/model/build.h"

#include <cmocka.h>

#define READINGS 600
#define PERIOD_NS 100000000
#define START_NS 5000000000

struct clock {
	int64_t offset_ns;
	double drift, wander;
};

static unsigned int seed;
static struct clock_reading readings[READINGS];

/* The rate swings by @wander over a minute. */
static int64_t device_time(const struct clock *clock, int64_t host)
{
	return host + clock->offset_ns +
	       llround(clock->drift * host + clock->wander * 1e10 * sin(host / 1e10));
}

/* Mostly up to a microsecond, and now and then milliseconds, as after a preemption. */
static int64_t delay_ns(void)
{
	return 1 + rand_r(&seed) % (rand_r(&seed) % 10 ? 1000 : 5000000);
}

static struct clock_fit *fit_readings(const struct clock *clock, size_t count, bool has_earliest)
{
	for (size_t i = 0; i < count; i++) {
		int64_t host = START_NS + (count - 1 - i) * PERIOD_NS;

		readings[i] = (struct clock_reading){ device_time(clock, host),
						      has_earliest ? host - delay_ns() : 0,
						      host + delay_ns() };
	}
	return clock_fit_new(readings, count);
}

static int64_t worst_error(const struct clock_fit *fit, const struct clock *clock, size_t count)
{
	int64_t worst = 0;

	for (int64_t host = START_NS - PERIOD_NS; host < START_NS + (int64_t)count * PERIOD_NS;
	     host += PERIOD_NS / 7) {
		int64_t error = llabs(clock_fit_host_time(fit, device_time(clock, host)) - host);

		worst = error > worst ? error : worst;
	}
	return worst;
}

static void offset_and_drift_are_undone(void **state)
{
	(void)state;
	for (seed = 1; seed <= 40; seed++) {
		unsigned int round = seed;
		struct clock clock = { (int64_t)rand_r(&seed) << 30,
				       (rand_r(&seed) % 2001 - 1000) * 1e-6, round % 2 * 2e-6 };
		struct clock_fit *fit = fit_readings(&clock, READINGS, true);

		assert_in_range(worst_error(fit, &clock, READINGS), 0, 1000);
		for (size_t i = 0; i < READINGS; i++)
			assert_in_range(clock_fit_host_time(fit, readings[i].device),
					readings[i].earliest - 200, readings[i].latest + 200);
		clock_fit_free(fit);
		seed = round;
	}
}

static void bounds_on_one_side_are_kept(void **state)
{
	struct clock clock = { 123456789, 2e-6, 0 };
	struct clock_fit *fit = fit_readings(&clock, READINGS, false);

	(void)state;
	for (size_t i = 0; i < READINGS; i++)
		assert_true(clock_fit_host_time(fit, readings[i].device) <= readings[i].latest);
	assert_in_range(worst_error(fit, &clock, READINGS), 0, 10000);
	clock_fit_free(fit);
}

static void few_readings_give_an_offset(void **state)
{
	struct clock_reading one = { 1000, 50000, 50100 }, unbounded = { 7, 0, 0 };
	struct clock_fit *fit = clock_fit_new(&unbounded, 1);

	(void)state;
	assert_int_equal(clock_fit_host_time(fit, 42), 42);
	clock_fit_free(fit);
	fit = clock_fit_new(&one, 1);
	assert_int_equal(clock_fit_host_time(fit, 0), 49050);
	assert_int_equal(clock_fit_host_time(fit, 1000000000), 1000049050);
	clock_fit_free(fit);
}

static int64_t any_time(void)
{
	return ((int64_t)rand_r(&seed) << 31 | rand_r(&seed)) % MAX_TIME_NS >> rand_r(&seed) % 62;
}

static void nonsense_never_turns_time_back(void **state)
{
	(void)state;
	seed = 1;
	for (int round = 0; round < 200; round++) {
		size_t count = 1 + rand_r(&seed) % 40;
		struct clock_fit *fit;

		for (size_t i = 0; i < count; i++)
			readings[i] = (struct clock_reading){ any_time(), any_time(), any_time() };
		fit = clock_fit_new(readings, count);
		for (int i = 0; i < 100; i++) {
			int64_t early = any_time(),
				late = early + any_time() % (MAX_TIME_NS - early);

			assert_in_range(clock_fit_host_time(fit, late),
					clock_fit_host_time(fit, early), MAX_TIME_NS);
		}
		clock_fit_free(fit);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(offset_and_drift_are_undone),
		cmocka_unit_test(bounds_on_one_side_are_kept),
		cmocka_unit_test(few_readings_give_an_offset),
		cmocka_unit_test(nonsense_never_turns_time_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
