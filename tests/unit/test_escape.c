// SPDX-License-Identifier: MIT
/* Users' text in terminals, JSON, CSV, labels, tables and the log. */
#include <errno.h>
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "common/array.h"
#include "common/escape.h"
#include "common/log.h"
#include "common/table.h"

typedef void escaper(struct text *text, const char *string);

static void check(escaper *escape, const char *string, const char *expected)
{
	struct text text = { 0 };

	escape(&text, string);
	assert_string_equal(text_string(&text), expected);
	text_free(&text);
}

static void terminals_get_no_controls(void **state)
{
	(void)state;
	check(escape_terminal, "é \"中\" \\", "é \"中\" \\");
	check(escape_terminal, "\033[2J\r\n\177", "\\x1b[2J\\x0d\\x0a\\x7f");
	check(escape_terminal, "\xc2\x9b", "\\xc2\\x9b");
	check(escape_terminal, "\xe2\x80\xae\xe2\x80\xac", "\\xe2\\x80\\xae\\xe2\\x80\\xac");
	/* Overlong, a surrogate, cut short. */
	check(escape_terminal, "\xc0\xaf\xed\xa0\x80\xe4\xb8",
	      "\\xc0\\xaf\\xed\\xa0\\x80\\xe4\\xb8");
}

static void json_and_labels_stay_in_their_quotes(void **state)
{
	(void)state;
	check(escape_json, "a\"\\\n\t\xffé", "\"a\\\"\\\\\\n\\u0009\\ufffdé\"");
	check(escape_label, "a\"\\\n\t\xffé", "\"a\\\"\\\\\\n\\\\x09\\\\xffé\"");
}

static void csv_holds_no_formula(void **state)
{
	(void)state;
	check(escape_csv, "", "");
	check(escape_csv, "a-b", "a-b");
	check(escape_csv, "a,\"b\"\n", "\"a,\"\"b\"\"\n\"");
	check(escape_csv, "=A(1,2)", "\"'=A(1,2)\"");
	check(escape_csv, "+x", "'+x");
	check(escape_csv, "-x", "'-x");
	check(escape_csv, " @x", "' @x");
	check(escape_csv, "\t=x", "\\x09=x");
}

static void any_bytes_become_utf8(void **state)
{
	escaper *const escapers[] = { escape_terminal, escape_json, escape_csv, escape_label };
	unsigned short seed[3] = { 4, 5, 6 };
	struct text text = { 0 };

	(void)state;
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (size_t round = 0; round < 40000; round++) {
		char bytes[12] = "";

		for (size_t i = 0; i < sizeof(bytes) - 1; i++)
			bytes[i] = (char)nrand48(seed);
		text_clear(&text);
		escapers[round % ARRAY_SIZE(escapers)](&text, bytes);
		assert_int_not_equal(mbstowcs(NULL, text_string(&text), 0), (size_t)-1);
		assert_null(strpbrk(text_string(&text), "\033\r\a\b"));
	}
	assert_non_null(setlocale(LC_CTYPE, "C"));
	text_free(&text);
}

static void tables_align_what_is_shown(void **state)
{
	struct table table = { 0 };
	struct text out = { 0 };

	(void)state;
	table_add_column(&table, "NAME", TABLE_LEFT);
	table_add_column(&table, "N", TABLE_RIGHT);
	table_add_column(&table, "NOTE", TABLE_LEFT);
	table_add(&table, "中文");
	table_addf(&table, "%.1f", -1.5);
	table_add(&table, "");
	table_add(&table, "\033x");
	table_add(&table, "7");
	table_add(&table, "-1+2");

	table_write_aligned(&table, &out);
	assert_string_equal(text_string(&out), "NAME      N  NOTE\n"
					       "中文   -1.5  -\n"
					       "\\x1bx     7  -1+2\n");
	text_clear(&out);
	table_write_csv(&table, true, &out);
	assert_string_equal(text_string(&out), "NAME,N,NOTE\n中文,-1.5,\n\\x1bx,7,'-1+2\n");
	text_clear(&out);
	table_write_csv(&table, false, &out);
	assert_string_equal(text_string(&out), "中文,-1.5,\n\\x1bx,7,'-1+2\n");

	table_free(&table);
	text_free(&out);
}

static void a_message_is_one_line(void **state)
{
	FILE *real_stderr = stderr;
	enum log_level level;
	char logged[256] = "";
	int errno_after;

	(void)state;
	assert_int_equal(log_parse_level("loud", &level), -EINVAL);
	assert_int_equal(log_parse_level("warning", &level), 0);
	log_set_level(level);

	stderr = fmemopen(logged, sizeof(logged), "w");
	errno = EBUSY;
	log_info("hidden");
	log_warning("bad name '%s'\n", "a\nb");
	errno_after = errno;
	(void)fclose(stderr);
	stderr = real_stderr;

	assert_string_equal(logged, "test_escape: warning: bad name 'a\\x0ab'\n");
	assert_int_equal(errno_after, EBUSY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(terminals_get_no_controls),
		cmocka_unit_test(json_and_labels_stay_in_their_quotes),
		cmocka_unit_test(csv_holds_no_formula),
		cmocka_unit_test(any_bytes_become_utf8),
		cmocka_unit_test(tables_align_what_is_shown),
		cmocka_unit_test(a_message_is_one_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
