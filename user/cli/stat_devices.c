// SPDX-License-Identifier: MIT
/* The tables of devices: a summary, and a list of every metric. */
#include "cli/quantity.h"
#include "cli/stat.h"
#include "cli/stat_faults.h"
#include "common/array.h"
#include "common/escape.h"
#include "common/table.h"

static const struct {
	const char *title;
	const char *metric;
	const char *out_of;
} summary_columns[] = {
	{ "UTIL", "device_utilization", NULL }, { "MEMORY", "memory_used", "memory_total" },
	{ "TEMP", "temperature", NULL },	{ "POWER", "power", NULL },
	{ "CLOCK", "core_clock", NULL },
};

static const struct asicmon_metric *find_metric(const struct watched_device *watched,
						const char *name)
{
	return asicmon_sample_find(watched->sample, ASICMON_WHOLE_DEVICE, name);
}

static const char *find_reason(const struct stat_report *report,
			       const struct watched_device *watched,
			       const struct asicmon_metric *metric)
{
	if (asicmon_metric_status(metric) == ASICMON_STATUS_OK)
		return "";
	return source_reason(&report->watch->source, asicmon_device_id(watched->device),
			     ASICMON_WHOLE_DEVICE, metric);
}

/* Moves the text into the table's next cell. */
static void add_cell(struct table *table, struct text *cell)
{
	table_add(table, text_string(cell));
	table->cells.failed |= cell->failed;
	text_free(cell);
}

static void add_summary_row(struct table *table, const struct watched_device *watched)
{
	const struct asicmon_device_info *info = asicmon_sample_info(watched->sample);

	table_add(table, info->id);
	table_add(table, info->driver);
	table_add(table, asicmon_sample_gone(watched->sample) ? "gone" :
								asicmon_health_name(info->health));

	for (size_t i = 0; i < ARRAY_SIZE(summary_columns); i++) {
		const struct asicmon_metric *metric =
			find_metric(watched, summary_columns[i].metric);
		struct text cell = { 0 };

		if (summary_columns[i].out_of)
			quantity_append_memory(&cell, metric,
					       find_metric(watched, summary_columns[i].out_of));
		else
			quantity_append(&cell, metric);
		add_cell(table, &cell);
	}
}

/* Explains a value whose word is not reason enough, unless @previous just did. */
static void write_note(const struct stat_report *report, const struct watched_device *watched,
		       const struct asicmon_metric *metric, const char **previous, struct text *out)
{
	enum asicmon_status status = asicmon_metric_status(metric);
	const char *reason;

	if (status != ASICMON_STATUS_STALE && status != ASICMON_STATUS_DENIED &&
	    status != ASICMON_STATUS_ERROR)
		return;
	reason = find_reason(report, watched, metric);
	if (strcmp(reason, *previous) == 0)
		return;
	*previous = reason;

	escape_terminal(out, asicmon_device_id(watched->device));
	text_printf(out, " %s: ", asicmon_status_name(status));
	escape_terminal(out, reason);
	text_append_char(out, '\n');
}

/* Returns whether any value in the device's row is unsupported. */
static bool write_notes(const struct stat_report *report, const struct watched_device *watched,
			struct text *out)
{
	const char *previous = "";
	bool unsupported = false;

	stat_write_faults_note(report, watched, out);
	for (size_t i = 0; i < ARRAY_SIZE(summary_columns); i++) {
		const char *names[] = { summary_columns[i].metric, summary_columns[i].out_of };

		for (size_t part = 0; part < ARRAY_SIZE(names) && names[part]; part++) {
			const struct asicmon_metric *metric = find_metric(watched, names[part]);

			unsupported |= asicmon_metric_status(metric) == ASICMON_STATUS_UNSUPPORTED;
			write_note(report, watched, metric, &previous, out);
		}
	}
	return unsupported;
}

void stat_write_summary(const struct stat_report *report, struct text *out)
{
	const struct watch *watch = report->watch;
	struct table table = { 0 };
	bool unsupported = false;

	table_add_column(&table, "DEVICE", TABLE_LEFT);
	table_add_column(&table, "DRIVER", TABLE_LEFT);
	table_add_column(&table, "HEALTH", TABLE_LEFT);
	for (size_t i = 0; i < ARRAY_SIZE(summary_columns); i++)
		table_add_column(&table, summary_columns[i].title, TABLE_RIGHT);
	for (size_t i = 0; i < watch->count; i++)
		add_summary_row(&table, &watch->devices[i]);
	table_write_aligned(&table, out);
	table_free(&table);

	for (size_t i = 0; i < watch->count; i++)
		unsupported |= write_notes(report, &watch->devices[i], out);
	if (unsupported && report->first)
		text_append(out, "n/a: unsupported; 'asicmon stat --all' says why\n");
}

typedef void metric_row_adder(struct table *table, const struct stat_report *report,
			      const struct watched_device *watched,
			      const struct asicmon_metric *metric);

static void add_metric_rows(struct table *table, const struct stat_report *report,
			    metric_row_adder *add_row)
{
	for (size_t i = 0; i < report->watch->count; i++) {
		const struct watched_device *watched = &report->watch->devices[i];
		size_t count = asicmon_sample_metric_count(watched->sample, ASICMON_WHOLE_DEVICE);

		for (size_t index = 0; index < count; index++)
			add_row(table, report, watched,
				asicmon_sample_metric(watched->sample, ASICMON_WHOLE_DEVICE,
						      index));
	}
}

static void add_readable_row(struct table *table, const struct stat_report *report,
			     const struct watched_device *watched,
			     const struct asicmon_metric *metric)
{
	enum asicmon_status status = asicmon_metric_status(metric);
	struct text value = { 0 };

	if (status == ASICMON_STATUS_OK)
		quantity_append(&value, metric);
	else
		text_printf(&value, "%s: %s", asicmon_status_name(status),
			    find_reason(report, watched, metric));

	table_add(table, asicmon_device_id(watched->device));
	table_add(table, asicmon_metric_describe(metric)->name);
	add_cell(table, &value);
}

void stat_write_metrics(const struct stat_report *report, struct text *out)
{
	struct table table = { 0 };

	table_add_column(&table, "DEVICE", TABLE_LEFT);
	table_add_column(&table, "METRIC", TABLE_LEFT);
	table_add_column(&table, "VALUE", TABLE_LEFT);
	add_metric_rows(&table, report, add_readable_row);
	table_write_aligned(&table, out);
	table_free(&table);
}

static void add_exact_row(struct table *table, const struct stat_report *report,
			  const struct watched_device *watched, const struct asicmon_metric *metric)
{
	struct text value = { 0 };

	if (report->time)
		table_add(table, report->time);
	table_add(table, asicmon_device_id(watched->device));
	table_add(table, asicmon_metric_describe(metric)->name);
	quantity_append_exact(&value, metric);
	add_cell(table, &value);
	table_add(table, asicmon_metric_describe(metric)->unit);
	table_add(table, asicmon_status_name(asicmon_metric_status(metric)));
	table_add(table, find_reason(report, watched, metric));
}

void stat_write_metrics_csv(const struct stat_report *report, struct text *out)
{
	static const char *const titles[] = { "device", "metric", "value",
					      "unit",	"status", "reason" };
	struct table table = { 0 };

	if (report->time)
		table_add_column(&table, "time", TABLE_LEFT);
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		table_add_column(&table, titles[i], TABLE_LEFT);
	add_metric_rows(&table, report, add_exact_row);
	table_write_csv(&table, report->first, out);
	table_free(&table);
}
