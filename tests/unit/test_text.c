// SPDX-License-Identifier: MIT
/* The growable buffer, and exact decimals. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "common/decimal.h"

static void empty_text_is_a_string(void **state)
{
	struct text text = { 0 };

	(void)state;
	text_append(&text, "");
	assert_string_equal(text_string(&text), "");
	text_free(&text);
}

static void printf_crosses_every_capacity(void **state)
{
	(void)state;
	for (int width = 1; width < 300; width++) {
		struct text text = { 0 };

		text_append_char(&text, '<');
		text_printf(&text, "%*d", width, 7);
		assert_int_equal(strlen(text_string(&text)), width + 1);
		assert_int_equal(text.data[width], '7');
		text_free(&text);
	}
}

static void failure_is_remembered_and_passed_on(void **state)
{
	struct text text = { 0 };
	struct text whole = { 0 };

	(void)state;
	text_append(&text, "kept");
	assert_false(text_reserve(&text, SIZE_MAX));
	text_append_text(&whole, &text);
	assert_true(whole.failed);
	assert_string_equal(text_string(&text), "kept");

	text_clear(&text);
	assert_false(text.failed);
	text_free(&text);
	text_free(&whole);
}

static void check_decimal(int64_t value, int exponent, const char *expected)
{
	struct text text = { 0 };

	decimal_append(&text, value, exponent);
	assert_string_equal(text_string(&text), expected);
	text_free(&text);
}

static void decimals_are_exact_and_short(void **state)
{
	(void)state;
	check_decimal(41045000, -6, "41.045");
	check_decimal(44000, -3, "44");
	check_decimal(11, -2, "0.11");
	check_decimal(-5, -3, "-0.005");
	check_decimal(798, 6, "798000000");
	check_decimal(0, 6, "0");
	check_decimal(0, -6, "0");
	check_decimal(INT64_MAX, 0, "9223372036854775807");
	check_decimal(INT64_MIN, -18, "-9.223372036854775808");
}

static void decimals_agree_with_strtod(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	struct text text = { 0 };

	(void)state;
	for (int i = 0; i < 20000; i++) {
		int64_t value = jrand48(seed) * nrand48(seed) / (1LL << nrand48(seed) % 60);
		int exponent = (int)(nrand48(seed) % 37) - 18;
		char scientific[32];

		assert_true(snprintf(scientific, sizeof(scientific), "%llde%d", (long long)value,
				     exponent) > 0);
		text_clear(&text);
		decimal_append(&text, value, exponent);
		assert_true(strtod(text_string(&text), NULL) == strtod(scientific, NULL));
	}
	text_free(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(empty_text_is_a_string),
		cmocka_unit_test(printf_crosses_every_capacity),
		cmocka_unit_test(failure_is_remembered_and_passed_on),
		cmocka_unit_test(decimals_are_exact_and_short),
		cmocka_unit_test(decimals_agree_with_strtod),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
