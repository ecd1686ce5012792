// SPDX-License-Identifier: MIT
/* The tables below the plots. */
#include <math.h>

#include "cli/manage.h"
#include "cli/quantity.h"
#include "cli/stat.h"
#include "cli/top.h"
#include "cli/user_name.h"
#include "common/container.h"
#include "common/identity.h"

#define SHORT_ID_LENGTH 12

static bool explain(struct text *out, const char *why)
{
	text_printf(out, "%s\n", why);
	return false;
}

static void add_figure(struct table *table, double value, const char *unit)
{
	struct text cell = { 0 };

	if (!isnan(value))
		quantity_append_value(&cell, value, unit);
	table_add(table, text_string(&cell));
	text_free(&cell);
}

static void add_process(struct table *table, const json_t *process)
{
	const char *cgroup = json_member_text(process, "cgroup");
	char job[IDENTITY_JOB_SIZE], container[CONTAINER_ID_SIZE];

	table_add(table, json_member_text(process, "device"));
	table_addf(table, "%lld", json_integer_value(json_object_get(process, "pid")));
	table_add_user(table, json_object_get(process, "uid"));
	add_figure(table, top_process_figure(process, TOP_LOAD), "ratio");
	add_figure(table, top_process_figure(process, TOP_MEMORY), "bytes");
	if (*identity_job(cgroup, job))
		table_add(table, job);
	else
		table_addf(table, "%.*s", SHORT_ID_LENGTH, container_id(cgroup, container));
	table_add(table, json_member_text(process, "command"));
}

static bool write_processes(const struct top *top, struct text *out)
{
	json_t *shown = top_shown_processes(top), *process;
	size_t count = json_array_size(shown), i;
	struct table table = { 0 };

	table_add_column(&table, "DEVICE", TABLE_LEFT);
	table_add_column(&table, "PID", TABLE_RIGHT);
	table_add_column(&table, "USER", TABLE_LEFT);
	table_add_column(&table, "LOAD", TABLE_RIGHT);
	table_add_column(&table, "MEMORY", TABLE_RIGHT);
	table_add_column(&table, "JOB", TABLE_LEFT);
	table_add_column(&table, "COMMAND", TABLE_LEFT);
	json_array_foreach(shown, i, process)
		add_process(&table, process);
	if (count)
		table_write_aligned(&table, out);
	table_free(&table);
	json_decref(shown);
	if (!top->processes)
		return explain(out, "The agent does not answer.");
	return count || explain(out, "No process is known to be using these devices.");
}

static bool write_tiles(const struct top *top, struct text *out)
{
	const struct watch selected = {
		.devices = top->shown_count ? &top->watch.devices[top->shown[top->cursor]] : NULL,
		.count = 1,
	};
	const struct stat_report report = { .watch = &selected,
					    .tiles = &(struct tile_filter){ 0 } };

	if (!selected.devices)
		return explain(out, "No device is shown.");
	stat_write_tiles(&report, out);
	return true;
}

static bool write_faults(const struct top *top, struct text *out)
{
	static const char *const titles[] = { "PART", "SEVERITY", "TYPE", "ADVICE", NULL };
	struct table table = { 0 };
	const json_t *fault;
	bool any = false;
	char part[96];
	size_t i;

	if (top->watch.source.sampler)
		return explain(out, "The agent finds faults, and is not running.");
	if (!top->faults)
		return explain(out, "The agent does not answer.");
	manage_add_columns(&table, titles);
	json_array_foreach(top->faults, i, fault) {
		if (!top_shows_fault(top, fault))
			continue;
		any = true;
		table_add(&table, manage_part_name(fault, part));
		table_add(&table, json_member_text(fault, "severity"));
		table_add(&table, json_member_text(fault, "type"));
		table_add(&table, json_member_text(fault, "advice"));
	}
	if (any)
		table_write_aligned(&table, out);
	table_free(&table);
	return any || explain(out, "No faults.");
}

bool top_write_pane(const struct top *top, struct text *out)
{
	if (top->pane == TOP_PROCESSES)
		return write_processes(top, out);
	return top->pane == TOP_TILES ? write_tiles(top, out) : write_faults(top, out);
}
