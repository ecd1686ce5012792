// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/database.h"
#include "scratch_dir.h"

#define FIRST "CREATE TABLE t (a)"
static const char *const one_step[] = { FIRST, NULL };
static const char *const two_steps[] = { FIRST, "ALTER TABLE t ADD b DEFAULT 7", NULL };

static int run(struct database *database, const char *sql)
{
	database_begin(database);
	database_step(database, database_prepare(database, sql));
	return database_commit(database);
}

static int ask(struct database *database, const char *sql)
{
	sqlite3_stmt *row;
	int answer = -1;

	database_begin(database);
	row = database_prepare(database, sql);
	while (database_step(database, row))
		answer = sqlite3_column_int(row, 0);
	assert_int_equal(database_commit(database), 0);
	return answer;
}

static void store_one_row(const char *dir, const char *const *migrations)
{
	struct database *database = database_open(dir, "s", migrations);

	assert_int_equal(run(database, "INSERT INTO t (a) VALUES (1)"), 0);
	database_close(database);
}

static void an_old_schema_is_upgraded_with_its_rows(void **dir)
{
	struct database *database;

	store_one_row(*dir, one_step);
	database = database_open(*dir, "s", two_steps);
	assert_int_equal(ask(database, "SELECT a + b FROM t"), 8);
	database_close(database);
}

static void a_newer_schema_is_left_alone(void **dir)
{
	struct database *database;

	store_one_row(*dir, two_steps);
	database = database_open(*dir, "s", one_step);
	assert_non_null(strstr(database_trouble(database), "newer release"));
	assert_int_equal(run(database, "DELETE FROM t"), -EIO);
	database_close(database);

	database = database_open(*dir, "s", two_steps);
	assert_int_equal(ask(database, "SELECT count(*) FROM t"), 1);
	database_close(database);
}

static void a_damaged_file_is_kept(void **dir)
{
	static const char garbage[4096] = "not a database";
	struct database *database;
	struct stat kept;

	scratch_dir_write(*dir, "s.db", garbage, sizeof(garbage));
	database = database_open(*dir, "s", one_step);
	assert_null(database_trouble(database));
	assert_int_equal(stat(database_damaged_copy(database), &kept), 0);
	assert_int_equal(kept.st_size, sizeof(garbage));
	assert_int_equal(run(database, "INSERT INTO t VALUES (1)"), 0);
	database_close(database);
}

static void a_full_disk_undoes_the_whole_transaction(void **dir)
{
	struct database *database = database_open(*dir, "s", one_step);

	ask(database, "PRAGMA max_page_count = 4");
	database_begin(database);
	database_step(database, database_prepare(database, "INSERT INTO t VALUES (1)"));
	database_step(database,
		      database_prepare(database, "INSERT INTO t VALUES (zeroblob(99999))"));
	assert_null(database_prepare(database, "INSERT INTO t VALUES (2)"));
	assert_int_equal(database_commit(database), -ENOSPC);
	assert_int_equal(ask(database, "SELECT count(*) FROM t"), 0);
	assert_non_null(strstr(database_trouble(database), "full"));

	assert_int_equal(run(database, "INSERT INTO t VALUES (1)"), 0);
	assert_null(database_trouble(database));
	database_close(database);
}

static void a_folder_that_cannot_be_made_is_tried_again(void **dir)
{
	char obstacle[PATH_MAX], state[PATH_MAX];
	struct database *database;

	snprintf(obstacle, sizeof(obstacle), "%s/a", (char *)*dir);
	snprintf(state, sizeof(state), "%s/a/b", (char *)*dir);
	scratch_dir_write(*dir, "a", "", 0);
	database = database_open(state, "s", one_step);
	assert_non_null(database_trouble(database));
	assert_int_equal(database_generation(database), 0);

	remove(obstacle);
	assert_int_equal(run(database, "INSERT INTO t VALUES (1)"), 0);
	assert_int_equal(database_generation(database), 1);
	database_close(database);
}

static int make_dir(void **dir)
{
	*dir = scratch_dir_new();
	return 0;
}

static int remove_dir(void **dir)
{
	scratch_dir_free(*dir);
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_dir, remove_dir)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_old_schema_is_upgraded_with_its_rows),
		TEST(a_newer_schema_is_left_alone),
		TEST(a_damaged_file_is_kept),
		TEST(a_full_disk_undoes_the_whole_transaction),
		TEST(a_folder_that_cannot_be_made_is_tried_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
