// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include <cmocka.h>

#include "common/array.h"
#include "common/moment.h"

#define NOON_UTC 1772366400 /* on 2026-03-01 */

static void each_form_gives_the_same_second(void **state)
{
	static const char *const forms[] = {
		"2h",
		"120m",
		"@1772366400",
		"2026-03-01 14:00",
		"2026-03-01T12:00:00Z",
		"2026-03-01T12:00:00.250Z",
		"2026-03-01T06:30:00-05:30",
	};
	int64_t second;

	(void)state;
	setenv("TZ", "EET-2", 1);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		assert_int_equal(moment_parse(forms[i], NOON_UTC + 7200, &second), 0);
		assert_int_equal(second, NOON_UTC);
	}
	assert_int_equal(moment_parse("2026-03-01", 0, &second), 0);
	assert_int_equal(second, NOON_UTC - 14 * 3600);
}

static void what_is_no_time_is_refused(void **state)
{
	static const char *const forms[] = { "",
					     "12",
					     "@",
					     "01/03/2026",
					     "2026-02-30",
					     "2026-03-01T",
					     "2026-03-01 25:00",
					     "2026-03-01 10:00 soon" };
	int64_t second;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		assert_int_not_equal(moment_parse(forms[i], NOON_UTC, &second), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_form_gives_the_same_second),
		cmocka_unit_test(what_is_no_time_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
