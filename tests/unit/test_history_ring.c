// SPDX-License-Identifier: MIT
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "agent/history/ring.h"

#define LENGTH 16

static double value_at(const struct ring *ring, uint32_t slot)
{
	double value;

	assert_true(ring_get(ring, slot, &value));
	return value;
}

static void short_decimals_are_exact_and_a_gap_is_not_zero(void **state)
{
	struct ring *ring = ring_new(LENGTH);
	double value;

	(void)state;
	ring_set(ring, 0, 0, -6);
	ring_set(ring, 1, 370000, -6);
	ring_set(ring, 2, 1, 0);
	ring_set(ring, 3, -5, -1);
	assert_true(value_at(ring, 0) == 0 && value_at(ring, 1) == 0.37);
	assert_true(value_at(ring, 2) == 1 && value_at(ring, 3) == -0.5);
	assert_false(ring_get(ring, 4, &value));
	free(ring);
}

static void a_spike_costs_digits_only_for_a_while(void **state)
{
	struct ring *ring = ring_new(LENGTH);

	(void)state;
	ring_set(ring, 0, 1, 0);
	ring_set(ring, 1, INT64_MIN, 0);
	for (uint32_t i = 2; i < 3 * LENGTH; i++)
		ring_set(ring, i % LENGTH, 4105, -2);
	for (uint32_t slot = 0; slot < LENGTH; slot++)
		assert_true(value_at(ring, slot) == 41.05);
	free(ring);
}

static void any_value_is_within_its_stated_error(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (int trial = 0; trial < 2000; trial++) {
		int exponent = (int)(nrand48(seed) % 19) - 9;
		struct ring *ring = ring_new(LENGTH);
		double given[LENGTH], largest = 0;

		for (uint32_t slot = 0; slot < LENGTH; slot++) {
			int64_t value =
				jrand48(seed) / (1L << nrand48(seed) % 32) * (1L << trial % 31);

			ring_set(ring, slot, value, exponent);
			given[slot] = (double)value * pow(10, exponent);
			largest = fmax(largest, fabs(given[slot]));
		}
		for (uint32_t slot = 0; slot < LENGTH; slot++)
			assert_true(fabs(value_at(ring, slot) - given[slot]) <= largest / 3000);
		free(ring);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_decimals_are_exact_and_a_gap_is_not_zero),
		cmocka_unit_test(a_spike_costs_digits_only_for_a_while),
		cmocka_unit_test(any_value_is_within_its_stated_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
