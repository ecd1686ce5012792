// SPDX-License-Identifier: MIT
/* GET /v1/usage. */
#include <sys/param.h>

#include "common/array.h"
#include "common/parse.h"
#include "lib/clock.h"
#include "usage.h"

#define LATEST_SECOND (INT64_MAX / (int64_t)NSEC_PER_SEC)
#define IDLE_BELOW 0.05

/* A charge that the period cuts through counts in proportion. */
#define REPORT(key, condition, group) \
	"SELECT " key ", min(uid), count(DISTINCT uid), count(DISTINCT iif(lease, id, NULL))," \
	" count(DISTINCT iif(lease IS NULL, id, NULL)), total(c.held_ns * share)," \
	" total(c.measured_ns * share), total(c.busy_ns * share), total(metered_ns * share)," \
	" total(energy_uj * share), max(peak_memory), total(c.errors * share)" \
	" FROM (SELECT *, ifnull(1.0 * (min(until_ns, ?2) - max(from_ns, ?1)) /" \
	" (until_ns - from_ns), 1) AS share FROM charges WHERE until_ns > ?1 AND from_ns < ?2) AS c" \
	" JOIN accounts ON id = account " condition " GROUP BY " group " ORDER BY 6 DESC, 1"

enum column {
	KEY,
	UID,
	USERS,
	LEASES,
	PROCESSES,
	HELD,
	MEASURED,
	BUSY,
	METERED,
	ENERGY,
	PEAK_MEMORY,
	ERRORS,
};

static const struct grouping {
	const char *name;
	const char *sql;
} groupings[] = {
	{ "user", REPORT("NULL", "", "uid") },
	{ "job", REPORT("job", "", "job") },
	{ "cgroup", REPORT("cgroup", "", "cgroup") },
	{ "lease", REPORT("lease", "WHERE lease", "id") },
};

static json_t *column_value(sqlite3_stmt *row, enum column column)
{
	if (sqlite3_column_type(row, column) == SQLITE_INTEGER)
		return json_integer(sqlite3_column_int64(row, column));
	return json_any_string((const char *)sqlite3_column_text(row, column));
}

static json_t *real_if(bool known, double value)
{
	return known ? json_real(value) : json_null();
}

static json_t *describe_row(sqlite3_stmt *row, const char *key_name)
{
	double held = sqlite3_column_double(row, HELD) / NSEC_PER_SEC;
	double measured = MIN(sqlite3_column_double(row, MEASURED) / NSEC_PER_SEC, held);
	double busy = sqlite3_column_double(row, BUSY) / NSEC_PER_SEC;
	double metered = sqlite3_column_double(row, METERED) / NSEC_PER_SEC;
	json_t *item = json_object();

	if (strcmp(key_name, "user") != 0)
		json_object_set_new(item, key_name, column_value(row, KEY));
	json_object_set_new(item, "uid",
			    sqlite3_column_int(row, USERS) == 1 ? column_value(row, UID) :
								  json_null());
	json_object_set_new(item, "leases", column_value(row, LEASES));
	json_object_set_new(item, "unleased_processes", column_value(row, PROCESSES));
	json_object_set_new(item, "held_seconds", json_real(held));
	json_object_set_new(item, "busy_seconds", real_if(measured > 0, busy));
	json_object_set_new(item, "utilization",
			    measured > 0 ? json_real(MIN(busy / measured, 1)) : json_null());
	json_object_set_new(item, "idle", json_boolean(busy < IDLE_BELOW * measured));
	json_object_set_new(item, "energy_joules",
			    real_if(metered > 0, sqlite3_column_double(row, ENERGY) / 1e6));
	json_object_set_new(item, "energy_coverage",
			    json_real(held > 0 ? MIN(metered / held, 1) : 0));
	json_object_set_new(item, "peak_memory_bytes", column_value(row, PEAK_MEMORY));
	json_object_set_new(item, "errors",
			    json_integer((json_int_t)(sqlite3_column_double(row, ERRORS) + 0.5)));
	return item;
}

static int64_t count_lost(struct database *database)
{
	sqlite3_stmt *row =
		database_prepare(database, "SELECT sum(value) FROM notes WHERE name LIKE 'lost %'");
	int64_t lost = 0;

	while (database_step(database, row))
		lost = sqlite3_column_int64(row, 0);
	return lost;
}

static json_t *list_warnings(const struct database *database)
{
	const char *damaged = database_damaged_copy(database);
	json_t *warnings = json_array();
	struct text line = { 0 };

	if (damaged) {
		text_printf(&line,
			    "the usage store was damaged, so earlier charges are lost "
			    "(it is kept as %s)",
			    damaged);
		json_array_append_new(warnings, json_any_string(text_string(&line)));
		text_free(&line);
	}
	return warnings;
}

static void reply(struct api_request *request, struct database *database,
		  const struct grouping *grouping, int64_t since, int64_t until)
{
	json_t *rows = json_array();
	sqlite3_stmt *row;
	json_int_t lost;

	database_begin(database);
	row = database_prepare(database, grouping->sql);
	sqlite3_bind_int64(row, 1, since * (int64_t)NSEC_PER_SEC);
	sqlite3_bind_int64(row, 2, until * (int64_t)NSEC_PER_SEC);
	while (database_step(database, row))
		json_array_append_new(rows, describe_row(row, grouping->name));
	lost = count_lost(database);
	if (database_commit(database)) {
		json_decref(rows);
		api_refuse(request, API_UNAVAILABLE, "%s",
			   database_trouble(database) ?: "the usage store cannot be read");
		return;
	}
	api_reply(request, API_OK,
		  json_pack("{s:s, s:o, s:I, s:o}", "by", grouping->name, "usage", rows,
			    "lost_leases", lost, "warnings", list_warnings(database)));
}

static bool take_second(struct api_request *request, const char *name, int64_t *second)
{
	const char *text = api_query(request, name);

	if (!text || !parse_integer(text, 0, LATEST_SECOND, second))
		return true;
	api_refuse(request, API_BAD_REQUEST, "%s takes whole seconds since 1970, not '%s'", name,
		   text);
	return false;
}

void usage_serve_report(struct api_request *request, void *context)
{
	const char *by = api_query(request, "by") ?: "user";
	int64_t since = 0, until = LATEST_SECOND;
	struct usage *usage = context;

	if (!take_second(request, "since", &since) || !take_second(request, "until", &until))
		return;
	if (since >= until) {
		api_refuse(request, API_BAD_REQUEST, "the period ends before it starts");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(groupings); i++) {
		if (!strcmp(by, groupings[i].name)) {
			usage_flush(usage);
			reply(request, usage->book.database, &groupings[i], since, until);
			return;
		}
	}
	api_refuse(request, API_BAD_REQUEST, "by takes user, job, cgroup or lease, not '%s'", by);
}
