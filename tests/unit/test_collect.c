// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* problem.h has one */

#include "atrace/collect/hostlist.h"
#include "atrace/collect/store/s3_sign.h"
#include "common/array.h"
#include "common/collection_id.h"

/* The hosts with a blank after each, or else why not. */
static void expect_hosts(const char *list, const char *expected)
{
	json_t *hosts = json_object(), *unused;
	struct text found = { 0 };
	struct problem problem;
	const char *host;

	if (hostlist_expand(list, hosts, &problem)) {
		text_append(&found, problem.text);
	} else {
		json_object_foreach(hosts, host, unused)
			text_printf(&found, "%s ", host);
	}
	assert_string_equal(text_string(&found), expected);
	text_free(&found);
	json_decref(hosts);
}

static void hostlists_expand_in_order(void **state)
{
	(void)state;
	expect_hosts("n1", "n1 ");
	expect_hosts("n[8-10],login", "n8 n9 n10 login ");
	expect_hosts("n[08-10,3]", "n08 n09 n10 n3 ");
	expect_hosts("r[1-2]-n[1-2].ib", "r1-n1.ib r1-n2.ib r2-n1.ib r2-n2.ib ");
	expect_hosts(" b,a b,,\r\n", "b a ");
	expect_hosts("[::1]:[80-81],10.0.0.[1]", "[::1]:80 [::1]:81 10.0.0.1 ");
}

static void bad_hostlists_say_why(void **state)
{
	(void)state;
	expect_hosts(",", "it names no host");
	expect_hosts("n[1-3", "a bracket is not closed");
	expect_hosts("n[3-1]", "a range runs backwards");
	expect_hosts("n[]", "brackets take numbers, such as [1-4,7]");
	expect_hosts("n[1-,2]", "brackets take numbers, such as [1-4,7]");
	expect_hosts("n[1-99999][1-99999]", "it has over 16384 hosts");
	expect_hosts("user@host/path", "a name takes letters, digits, '.', '_' and '-'");
}

static void only_canonical_ids_are_ids(void **state)
{
	static const char *const others[] = {
		"",
		"20260131-120000-0123ABCD",
		"20260231-120000-0123abcd",
		"2026 131-120000-0123abcd",
		"20260131-120000-../../..",
		"20260131-120000-0123abcd0",
	};
	char id[COLLECTION_ID_SIZE];

	(void)state;
	assert_int_equal(collection_id_time("20260131-120000-0123abcd"), 1769860800);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_int_equal(collection_id_time(others[i]), -1);
	collection_id_make(id);
	assert_true(collection_id_time(id) > 0);
}

/* The worked example in S3's reference for signing by query parameters. */
static void signatures_match_the_published_example(void **state)
{
	static const struct s3_signer signer = {
		.origin = "https://examplebucket.s3.amazonaws.com",
		.region = "us-east-1",
		.access_key = "AKIAIOSFODNN7EXAMPLE",
		.secret_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
	};
	struct text url = { 0 };

	(void)state;
	s3_sign(&signer, &(struct s3_request){ "GET", "/test.txt", "", 1369353600, 86400 }, &url);
	assert_string_equal(strrchr(text_string(&url), '='),
			    "=aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404");
	text_free(&url);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hostlists_expand_in_order),
		cmocka_unit_test(bad_hostlists_say_why),
		cmocka_unit_test(only_canonical_ids_are_ids),
		cmocka_unit_test(signatures_match_the_published_example),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
