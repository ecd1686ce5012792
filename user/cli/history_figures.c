// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/history.h"
#include "cli/manage.h"
#include "cli/plot.h"
#include "cli/quantity.h"
#include "common/array.h"

#define MEAN (-1)
/* What the other columns take, with the longest standard name. */
#define FIGURES_WIDTH 62
#define MIN_SPARK_WIDTH 10
#define MAX_SPARK_WIDTH 120

static const struct {
	const char *key;
	const char *title;
	int percentile;
} figures[] = {
	{ "min", "MIN", 0 },  { "mean", "MEAN", MEAN }, { "p50", "P50", 50 },
	{ "p95", "P95", 95 }, { "p99", "P99", 99 },	{ "max", "MAX", 100 },
};

static int compare_values(const void *a, const void *b)
{
	double left = *(const double *)a, right = *(const double *)b;

	return (left > right) - (left < right);
}

/* By nearest rank, so that a percentile is always a value that was seen. */
static double work_out(const double *sorted, size_t count, int percentile)
{
	double sum = 0;

	if (percentile != MEAN)
		return sorted[MAX(howmany(percentile * count, 100), 1) - 1];
	for (size_t i = 0; i < count; i++)
		sum += sorted[i] - sorted[0];
	return sorted[0] + sum / (double)count;
}

static int summarise(json_t *metric)
{
	json_t *values = json_object_get(metric, "values"), *value;
	double *sorted = calloc(json_array_size(values) + 1, sizeof(*sorted));
	size_t count = 0, i;
	int failed;

	if (!sorted)
		return -ENOMEM;
	json_array_foreach(values, i, value) {
		if (json_is_number(value))
			sorted[count++] = json_number_value(value);
	}
	qsort(sorted, count, sizeof(*sorted), compare_values);

	failed = json_object_set_new(metric, "samples", json_integer((json_int_t)count));
	for (i = 0; i < ARRAY_SIZE(figures); i++)
		failed |= json_object_set_new(
			metric, figures[i].key,
			count ? json_real(work_out(sorted, count, figures[i].percentile)) :
				json_null());
	free(sorted);
	return failed ? -ENOMEM : 0;
}

int history_summarise(json_t *device)
{
	const char *name;
	json_t *metric;

	json_object_foreach(json_object_get(device, "metrics"), name, metric) {
		if (summarise(metric))
			return -ENOMEM;
	}
	return 0;
}

static double span_ms(const json_t *device)
{
	return json_number_value(json_array_get(json_object_get(device, "ages_ms"), 0));
}

/* A ratio is drawn from 0 to 1, and anything else from its minimum to its maximum. */
static void append_sparkline(struct text *out, const json_t *device, const json_t *metric,
			     int width)
{
	bool ratio = !strcmp(json_member_text(metric, "unit"), "ratio");
	double low = ratio ? 0 : json_number_value(json_object_get(metric, "min"));
	double high = ratio ? 1 : json_number_value(json_object_get(metric, "max"));
	double columns[MAX_SPARK_WIDTH];

	plot_resample(device, json_object_get(metric, "values"), span_ms(device) / width, columns,
		      width);
	for (int i = 0; i < width; i++) {
		double share = high > low ? (columns[i] - low) / (high - low) : columns[i] * 0;

		text_append(out, plot_cell(share, 0, 1));
	}
}

static void add_readable_row(struct table *table, const json_t *device, const json_t *metric,
			     int spark_width)
{
	struct text cell = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		const json_t *figure = json_object_get(metric, figures[i].key);

		if (json_is_number(figure))
			quantity_append_value(&cell, json_number_value(figure),
					      json_member_text(metric, "unit"));
		table_add(table, text_string(&cell));
		text_clear(&cell);
	}
	append_sparkline(&cell, device, metric, spark_width);
	table_add(table, text_string(&cell));
	text_free(&cell);
}

static void write_title(const json_t *device, struct text *out)
{
	size_t count = json_array_size(json_object_get(device, "ages_ms"));
	long seconds = lround(span_ms(device) / 1000);
	const char *id = json_member_text(device, "id");

	if (!count || !json_object_size(json_object_get(device, "metrics")))
		manage_line(out, "%s: no values", id);
	else
		manage_line(out, "%s: %zu sample%s in the last %ld:%02ld:%02ld", id, count,
			    count == 1 ? "" : "s", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

void history_write_table(const json_t *device, int screen_width, struct text *out)
{
	int count = (int)json_array_size(json_object_get(device, "ages_ms"));
	int room = MIN(MAX(screen_width - FIGURES_WIDTH, MIN_SPARK_WIDTH), MAX_SPARK_WIDTH);
	json_t *metrics = json_object_get(device, "metrics"), *metric;
	struct table table = { .compact = true };
	const char *name;

	write_title(device, out);
	if (!count || !json_object_size(metrics))
		return;
	table_add_column(&table, "METRIC", TABLE_LEFT);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_add_column(&table, figures[i].title, TABLE_RIGHT);
	table_add_column(&table, "HISTORY", TABLE_LEFT);
	json_object_foreach(metrics, name, metric) {
		table_add(&table, name);
		add_readable_row(&table, device, metric, MIN(room, count));
	}
	table_write_aligned(&table, out);
	table_free(&table);
}

static void add_csv_row(struct table *table, const json_t *metric)
{
	table_add(table, json_member_text(metric, "unit"));
	table_addf(table, "%lld", json_integer_value(json_object_get(metric, "samples")));
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		const json_t *figure = json_object_get(metric, figures[i].key);

		if (json_is_number(figure))
			table_addf(table, "%.15g", json_number_value(figure));
		else
			table_add(table, "");
	}
}

void history_write_csv(const json_t *devices, struct text *out)
{
	static const char *const titles[] = { "device", "metric", "unit", "samples", NULL };
	struct table table = { 0 };
	json_t *device, *metric;
	const char *name;
	size_t i;

	manage_add_columns(&table, titles);
	for (i = 0; i < ARRAY_SIZE(figures); i++)
		table_add_column(&table, figures[i].key, TABLE_LEFT);
	json_array_foreach(devices, i, device) {
		json_object_foreach(json_object_get(device, "metrics"), name, metric) {
			table_add(&table, json_member_text(device, "id"));
			table_add(&table, name);
			add_csv_row(&table, metric);
		}
	}
	table_write_csv(&table, true, out);
	table_free(&table);
}
