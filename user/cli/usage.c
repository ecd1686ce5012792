// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <time.h>

#include "cli/manage.h"
#include "cli/user_name.h"
#include "common/log.h"
#include "common/moment.h"

/* Below this share of the time held, the energy shown is marked as a part. */
#define WHOLE_ENERGY 0.9

static const char help[] =
	"Usage: asicmon usage [OPTION...]\n"
	"Show who held the accelerators, and how much they used them.\n"
	"A TIME is a span before now (90m, 7d), a date (2026-03-01, \"2026-03-01 08:00\",\n"
	"2026-03-01T08:00:00Z), or @ and seconds since 1970.\n"
	"\n"
	"      --since TIME                From then; by default, from the oldest record\n"
	"      --until TIME                Up to then; by default, up to now\n"
	"      --by user|job|cgroup|lease  What each row stands for; by default a user\n"
	"      --json                      Write JSON\n"
	"      --csv                       Write CSV\n"
	"  -h, --help                      Show this help\n";

static const char *const figures[] = {
	"leases",
	"unleased_processes",
	"held_seconds",
	"busy_seconds",
	"utilization",
	"energy_joules",
	"energy_coverage",
	"peak_memory_bytes",
	"errors",
	"idle",
	NULL,
};

static void add_exact(struct table *table, const json_t *value)
{
	if (json_is_number(value))
		table_addf(table, "%.15g", json_number_value(value));
	else if (json_is_boolean(value))
		table_add(table, json_is_true(value) ? "1" : "0");
	else
		table_add(table, json_string_value(value) ?: "");
}

static void add_duration(struct table *table, const json_t *value)
{
	double seconds = json_number_value(value);

	if (!json_is_number(value))
		table_add(table, "");
	else if (seconds < 600)
		table_addf(table, "%.1fs", seconds);
	else
		table_addf(table, seconds < 7200 ? "%.1fm" : "%.1fh",
			   seconds / (seconds < 7200 ? 60 : 3600));
}

static void add_scaled(struct table *table, const json_t *value, const char *before, double scale,
		       const char *unit)
{
	if (json_is_number(value))
		table_addf(table, "%s%.1f%s", before, json_number_value(value) * scale, unit);
	else
		table_add(table, "");
}

static void add_for_people(struct table *table, const json_t *row)
{
	bool whole = json_number_value(json_object_get(row, "energy_coverage")) >= WHOLE_ENERGY;
	const json_t *energy = json_object_get(row, "energy_joules");
	bool large = json_number_value(energy) >= 3.6e6;

	add_exact(table, json_object_get(row, "leases"));
	add_duration(table, json_object_get(row, "held_seconds"));
	add_duration(table, json_object_get(row, "busy_seconds"));
	add_scaled(table, json_object_get(row, "utilization"), "", 100, "%");
	add_scaled(table, energy, whole ? "" : ">", large ? 1 / 3.6e6 : 1 / 3.6e3,
		   large ? "kWh" : "Wh");
	add_scaled(table, json_object_get(row, "peak_memory_bytes"), "", 1.0 / (1 << 20), "M");
	add_exact(table, json_object_get(row, "errors"));
	table_add(table, json_is_true(json_object_get(row, "idle")) ? "held but idle" : "");
}

static void add_columns(struct table *table, const char *by, bool csv)
{
	static const char *const titles[] = { "LEASES", "HELD",	  "BUSY",   "UTIL",
					      "ENERGY", "MEMORY", "ERRORS", NULL };
	char title[8] = "";

	for (size_t i = 0; by[i] && i < sizeof(title) - 1; i++)
		title[i] = (char)(csv ? by[i] : by[i] - 'a' + 'A');
	table_add_column(table, title, TABLE_LEFT);
	if (strcmp(by, "user") != 0)
		table_add_column(table, csv ? "user" : "USER", TABLE_LEFT);
	for (const char *const *name = csv ? figures : titles; *name; name++)
		table_add_column(table, *name, TABLE_RIGHT);
	if (!csv)
		table_add_column(table, "NOTE", TABLE_LEFT);
}

static void write_usage(const struct manage_call *call, const json_t *reply, struct text *out)
{
	json_int_t lost = json_integer_value(json_object_get(reply, "lost_leases"));
	const json_t *rows = json_object_get(reply, "usage"), *row;
	const char *by = json_member_text(reply, "by");
	struct table table = { 0 };
	size_t i;

	if (lost)
		log_warning(
			"%lld leases in all were lost: they ended while no agent could store them",
			lost);
	if (!json_array_size(rows) && !call->csv) {
		log_info("nothing was charged in that time");
		return;
	}
	add_columns(&table, by, call->csv);
	json_array_foreach(rows, i, row) {
		if (strcmp(by, "user") != 0)
			add_exact(&table, json_object_get(row, by));
		table_add_user(&table, json_object_get(row, "uid"));
		for (const char *const *name = figures; call->csv && *name; name++)
			add_exact(&table, json_object_get(row, *name));
		if (!call->csv)
			add_for_people(&table, row);
	}
	manage_write_table(call, &table, out);
}

static int append_moment(struct text *query, const char *name, const char *text)
{
	int64_t second;

	if (!text)
		return 0;
	if (moment_parse(text, time(NULL), &second))
		return usage_error("usage", "--%s takes a time such as 2h or 2026-03-01, not '%s'",
				   name, text);
	text_printf(query, "&%s=%" PRId64, name, second);
	return 0;
}

static int run(int argc, char **argv)
{
	const char *since = NULL, *until = NULL, *by = "user";
	const struct manage_option options[] = {
		{ "since", .value = &since },
		{ "until", .value = &until },
		{ "by", .value = &by },
		{ 0 },
	};
	const struct manage_syntax syntax = { help, options, .has_csv = true };
	struct text period = { 0 };
	struct manage_call call;
	int status = manage_parse(argc, argv, &syntax, &call);

	if (status != MANAGE_GO_ON)
		return status;
	if (strcmp(by, "user") != 0 && strcmp(by, "job") != 0 && strcmp(by, "cgroup") != 0 &&
	    strcmp(by, "lease") != 0)
		return usage_error("usage", "--by takes user, job, cgroup or lease, not '%s'", by);
	status = append_moment(&period, "since", since) ?: append_moment(&period, "until", until);
	if (!status)
		status = manage_print(&call,
				      manage_request("GET", "/v1/usage?by=", by,
						     text_string(&period), NULL, CLIENT_TIMEOUT_MS),
				      write_usage);
	text_free(&period);
	return status;
}

const struct command usage_command = {
	.name = "usage",
	.summary = "Report who held and used the devices",
	.run = run,
};
