// SPDX-License-Identifier: MIT
/* Written directly, since a JSON library would pass exact decimals through a double. */
#include "cli/quantity.h"
#include "cli/stat.h"
#include "cli/stat_faults.h"
#include "common/decimal.h"
#include "common/escape.h"

/* Puts a comma before any member or element but the first. */
static void separate(struct text *out)
{
	if (out->length && !strchr("{[", out->data[out->length - 1]))
		text_append(out, ", ");
}

static void write_key(struct text *out, const char *key)
{
	separate(out);
	escape_json(out, key);
	text_append(out, ": ");
}

/* The pages hold an empty string for what is unknown. */
static void write_string(struct text *out, const char *key, const char *value)
{
	write_key(out, key);
	if (*value)
		escape_json(out, value);
	else
		text_append(out, "null");
}

/* Negative numbers likewise stand for the unknown. */
static void write_integer(struct text *out, const char *key, int64_t value)
{
	write_key(out, key);
	if (value >= 0)
		decimal_append(out, value, 0);
	else
		text_append(out, "null");
}

static void write_metric(const struct stat_report *report, const char *id, int tile,
			 const struct asicmon_metric *metric, struct text *out)
{
	const struct asicmon_metric_desc *desc = asicmon_metric_describe(metric);
	enum asicmon_status status = asicmon_metric_status(metric);

	write_key(out, desc->name);
	text_append(out, "{\"value\": ");
	if (!quantity_append_exact(out, metric))
		text_append(out, "null");
	write_string(out, "unit", desc->unit);
	write_string(out, "status", asicmon_status_name(status));
	if (status == ASICMON_STATUS_OK ||
	    (status == ASICMON_STATUS_STALE && asicmon_metric_time_ns(metric)))
		write_integer(out, "age_ms", (int64_t)(asicmon_metric_age_ns(metric) / 1000000));
	if (status != ASICMON_STATUS_OK)
		write_string(out, "reason",
			     source_reason(&report->watch->source, id, tile, metric));
	text_append_char(out, '}');
}

static void write_metrics(const struct stat_report *report, const struct watched_device *watched,
			  int tile, struct text *out)
{
	size_t count = asicmon_sample_metric_count(watched->sample, tile);

	write_key(out, "metrics");
	text_append_char(out, '{');
	for (size_t i = 0; i < count; i++)
		write_metric(report, asicmon_device_id(watched->device), tile,
			     asicmon_sample_metric(watched->sample, tile, i), out);
	text_append_char(out, '}');
}

static void write_shares(const struct tile *tile, struct text *out)
{
	write_key(out, "shares");
	text_append_char(out, '{');
	for (int i = 0; i < TILE_ACTIVITY_COUNT; i++) {
		write_key(out, tile_activities[i].key);
		if (tile->shares[i].status == ASICMON_STATUS_OK)
			text_printf(out, "%.6g", tile->shares[i].ratio);
		else
			text_append(out, "null");
	}
	text_append_char(out, '}');
}

static void write_owner(const struct tile_owner *owner, struct text *out)
{
	write_key(out, "owner");
	text_append_char(out, '{');
	write_integer(out, "lease", (int64_t)owner->lease);
	write_integer(out, "pid", owner->pid ?: -1);
	write_integer(out, "uid", owner->known ? (int64_t)owner->uid : -1);
	write_string(out, "command", owner->command);
	text_append_char(out, '}');
}

static void write_tiles(const struct stat_report *report, const struct watched_device *watched,
			struct text *out)
{
	write_key(out, "tiles");
	text_append_char(out, '[');
	for (int index = 0; index < watched->tile_count; index++) {
		const struct tile *tile = &watched->tiles[index];

		if (report->tiles && !tile_passes(tile, report->tiles))
			continue;
		separate(out);
		text_append_char(out, '{');
		write_integer(out, "index", index);
		write_string(out, "state", tile->state);
		if (tile->owner.lease)
			write_owner(&tile->owner, out);
		if (report->tiles)
			write_shares(tile, out);
		write_metrics(report, watched, index, out);
		text_append_char(out, '}');
	}
	text_append_char(out, ']');
}

static void write_device(const struct stat_report *report, const struct watched_device *watched,
			 struct text *out)
{
	const struct asicmon_device_info *info = asicmon_sample_info(watched->sample);

	separate(out);
	text_append_char(out, '{');
	write_string(out, "id", info->id);
	write_string(out, "driver", info->driver);
	write_string(out, "health", asicmon_health_name(info->health));
	write_key(out, "faults");
	stat_write_faults_json(report, watched, out);
	write_key(out, "present");
	text_append(out, asicmon_sample_gone(watched->sample) ? "false" : "true");
	write_string(out, "uuid", info->uuid);
	write_string(out, "parent", info->parent);
	write_string(out, "bus", info->bus);
	write_integer(out, "numa_node", info->numa_node);
	write_string(out, "pcie_switch", info->pcie_switch);
	write_metrics(report, watched, ASICMON_WHOLE_DEVICE, out);
	write_tiles(report, watched, out);
	text_append_char(out, '}');
}

void stat_write_json(const struct stat_report *report, struct text *out)
{
	text_append_char(out, '{');
	if (report->time)
		write_string(out, "time", report->time);
	write_key(out, "devices");
	text_append_char(out, '[');
	for (size_t i = 0; i < report->watch->count; i++)
		write_device(report, &report->watch->devices[i], out);
	text_append(out, "]}\n");
}
