// SPDX-License-Identifier: MIT
#include "cli/ps.h"
#include "cli/user_name.h"
#include "common/array.h"
#include "common/json_value.h"
#include "common/table.h"

static const struct {
	const char *metric;
	const char *title;
} figures[] = {
	{ "device_utilization", "UTIL" },
	{ "memory_used", "MEMORY" },
	{ "encoder_utilization", "ENC" },
	{ "decoder_utilization", "DEC" },
};

static json_t *figure_of(const json_t *row, size_t index)
{
	return json_object_get(json_object_get(row, "metrics"), figures[index].metric);
}

/* A process that lacks a figure, as a new one does, adds nothing to the others'. */
static void add_figure(json_t *sum, json_t *figure)
{
	json_t *total = json_object_get(sum, "value"), *value = json_object_get(figure, "value");

	if (json_is_integer(total) && json_is_integer(value)) {
		json_integer_set(total, json_integer_value(total) + json_integer_value(value));
	} else if (json_is_real(total) && json_is_number(value)) {
		json_real_set(total, json_real_value(total) + json_number_value(value));
	} else if (json_is_number(value)) {
		json_object_del(sum, "reason");
		json_object_update_new(sum, json_deep_copy(figure));
	}
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static json_t *find_sum(const json_t *sums, const json_t *process)
{
	json_t *sum;
	size_t i;

	json_array_foreach(sums, i, sum) {
		if (same_member(sum, process, "device") && same_member(sum, process, "cgroup"))
			return sum;
	}
	return NULL;
}

json_t *ps_sum_by_cgroup(const json_t *processes)
{
	json_t *sums = json_array(), *process;
	size_t i;

	json_array_foreach(processes, i, process) {
		json_t *sum = find_sum(sums, process);

		for (size_t figure = 0; sum && figure < ARRAY_SIZE(figures); figure++)
			add_figure(figure_of(sum, figure), figure_of(process, figure));
		if (!sum) {
			sum = json_pack("{s:O?, s:O?, s:[], s:o?}", "device",
					json_object_get(process, "device"), "cgroup",
					json_object_get(process, "cgroup"), "pids", "metrics",
					json_deep_copy(json_object_get(process, "metrics")));
			if (json_array_append_new(sums, sum))
				continue;
		}
		json_array_append(json_object_get(sum, "pids"), json_object_get(process, "pid"));
	}
	return sums;
}

static void add_figure_cell(struct table *table, const json_t *figure, bool exact)
{
	const json_t *value = json_object_get(figure, "value");
	const char *status = json_member_text(figure, "status");

	if (!json_is_number(value))
		table_add(table, exact || !strcmp(status, "unsupported") ? "" : status);
	else if (exact)
		table_addf(table, "%.15g", json_number_value(value));
	else if (json_is_integer(value))
		table_addf(table, "%.1fM", json_number_value(value) / (1 << 20));
	else
		table_addf(table, "%.1f%%", 100 * json_number_value(value));
}

static void add_columns(struct table *table, bool by_cgroup, bool csv)
{
	table_add_column(table, csv ? "device" : "DEVICE", TABLE_LEFT);
	if (by_cgroup) {
		table_add_column(table, csv ? "processes" : "PROCESSES", TABLE_RIGHT);
	} else {
		table_add_column(table, csv ? "pid" : "PID", TABLE_RIGHT);
		table_add_column(table, csv ? "user" : "USER", TABLE_LEFT);
	}
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_add_column(table, csv ? figures[i].metric : figures[i].title, TABLE_RIGHT);
	if (!by_cgroup)
		table_add_column(table, csv ? "command" : "COMMAND", TABLE_LEFT);
	if (by_cgroup || csv)
		table_add_column(table, csv ? "cgroup" : "CGROUP", TABLE_LEFT);
}

static void add_row(struct table *table, const json_t *row, bool by_cgroup, bool csv)
{
	table_add(table, json_member_text(row, "device"));
	if (by_cgroup) {
		table_addf(table, "%zu", json_array_size(json_object_get(row, "pids")));
	} else {
		table_addf(table, "%lld", json_integer_value(json_object_get(row, "pid")));
		table_add_user(table, json_object_get(row, "uid"));
	}
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		add_figure_cell(table, figure_of(row, i), csv);
	if (!by_cgroup)
		table_add(table, json_member_text(row, "command"));
	if (by_cgroup || csv)
		table_add(table, json_member_text(row, "cgroup"));
}

void ps_write_table(const json_t *rows, bool by_cgroup, bool csv, struct text *out)
{
	struct table table = { 0 };
	const json_t *row;
	size_t i;

	add_columns(&table, by_cgroup, csv);
	json_array_foreach(rows, i, row)
		add_row(&table, row, by_cgroup, csv);
	if (csv)
		table_write_csv(&table, true, out);
	else
		table_write_aligned(&table, out);
	table_free(&table);
}
