// SPDX-License-Identifier: MIT
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/array.h"
#include "common/parse.h"

static void durations_are_exact(void **state)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} cases[] = {
		{ "100ms", 100000000 },
		{ "2s", 2000000000 },
		{ "1.5", 1500000000 },
		{ ".3", 300000000 },
		{ "5m", 300000000000 },
		{ "0.25h", 900000000000 },
		{ "1d", 86400000000000 },
		{ "7us", 7000 },
		{ "0", 0 },
		{ "0.0000000019999999999999999999", 1 },
		{ "18446744073709551615ns", UINT64_MAX },
	};
	uint64_t ns;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse_duration_ns(cases[i].text, &ns), 0);
		assert_int_equal(ns, cases[i].ns);
	}
}

static void bad_durations_change_nothing(void **state)
{
	static const char *const malformed[] = { "",	".",   "ms",  "-1",    "1 s", " 1",
						 "1e3", "1,5", "nan", "1.2.3", "1sec" };
	uint64_t ns = 42;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(parse_duration_ns(malformed[i], &ns), -EINVAL);
	assert_int_equal(parse_duration_ns("18446744073709551616ns", &ns), -ERANGE);
	assert_int_equal(parse_duration_ns("18446744073.8", &ns), -ERANGE);
	assert_int_equal(ns, 42);
}

static void integers_are_whole_and_in_range(void **state)
{
	static const char *const malformed[] = { "", "-", " 1", "1 ", "0x10", "1.0", "--1" };
	int64_t value;

	(void)state;
	assert_int_equal(parse_integer("010", 0, 10, &value), 0);
	assert_int_equal(value, 10);
	assert_int_equal(parse_integer("-3", -3, 0, &value), 0);

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(parse_integer(malformed[i], -99, 99, &value), -EINVAL);
	assert_int_equal(parse_integer("11", 0, 10, &value), -ERANGE);
	assert_int_equal(parse_integer("-1", 0, 10, &value), -ERANGE);
	assert_int_equal(parse_integer("9223372036854775808", 0, INT64_MAX, &value), -ERANGE);
	assert_int_equal(value, -3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_exact),
		cmocka_unit_test(bad_durations_change_nothing),
		cmocka_unit_test(integers_are_whole_and_in_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
