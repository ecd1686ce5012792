// SPDX-License-Identifier: MIT
/* The tables of tiles. */
#include <inttypes.h>

#include "cli/holder.h"
#include "cli/stat.h"
#include "common/table.h"

typedef void tile_row_adder(struct table *table, const struct stat_report *report, const char *id,
			    int index, const struct tile *tile);

static void add_tile_rows(struct table *table, const struct stat_report *report,
			  tile_row_adder *add_row)
{
	for (size_t i = 0; i < report->watch->count; i++) {
		const struct watched_device *watched = &report->watch->devices[i];

		for (int index = 0; index < watched->tile_count; index++) {
			if (tile_passes(&watched->tiles[index], report->tiles))
				add_row(table, report, asicmon_device_id(watched->device), index,
					&watched->tiles[index]);
		}
	}
}

static void add_owner(struct table *table, const struct tile *tile)
{
	const struct tile_owner *owner = &tile->owner;

	table_addf(table, "%.0d", owner->pid);
	if (owner->known)
		holder_add_user(table, owner->uid);
	else
		table_add(table, "");
	table_add(table, owner->command);
}

static void add_readable_row(struct table *table, const struct stat_report *report, const char *id,
			     int index, const struct tile *tile)
{
	(void)report;

	table_addf(table, "%s/%d", id, index);
	for (int i = 0; i < TILE_ACTIVITY_COUNT; i++) {
		const struct tile_share *share = &tile->shares[i];

		if (share->status == ASICMON_STATUS_OK)
			table_addf(table, "%.1f", 100 * share->ratio);
		else if (share->status == ASICMON_STATUS_UNSUPPORTED)
			table_add(table, "");
		else
			table_add(table, asicmon_status_name(share->status));
	}
	table_add(table, tile->state);
	add_owner(table, tile);
}

void stat_write_tiles(const struct stat_report *report, struct text *out)
{
	struct table table = { .compact = true };

	table_add_column(&table, "TILE", TABLE_LEFT);
	for (int i = 0; i < TILE_ACTIVITY_COUNT; i++)
		table_add_column(&table, tile_activities[i].title, TABLE_RIGHT);
	table_add_column(&table, "STATE", TABLE_LEFT);
	table_add_column(&table, "PID", TABLE_RIGHT);
	table_add_column(&table, "USER", TABLE_LEFT);
	table_add_column(&table, "COMMAND", TABLE_LEFT);
	add_tile_rows(&table, report, add_readable_row);
	table_write_aligned(&table, out);
	table_free(&table);
}

static void add_csv_row(struct table *table, const struct stat_report *report, const char *id,
			int index, const struct tile *tile)
{
	if (report->time)
		table_add(table, report->time);
	table_add(table, id);
	table_addf(table, "%d", index);
	table_add(table, asicmon_status_name(tile->shares[TILE_EXEC].status));
	for (int i = 0; i < TILE_ACTIVITY_COUNT; i++) {
		if (tile->shares[i].status == ASICMON_STATUS_OK)
			table_addf(table, "%.2f", 100 * tile->shares[i].ratio);
		else
			table_add(table, "");
	}
	add_owner(table, tile);
	table_add(table, tile->state);
	table_addf(table, "%.0" PRIu64, tile->owner.lease);
}

void stat_write_tiles_csv(const struct stat_report *report, struct text *out)
{
	struct table table = { 0 };

	if (report->time)
		table_add_column(&table, "time", TABLE_LEFT);
	table_add_column(&table, "device", TABLE_LEFT);
	table_add_column(&table, "tile", TABLE_LEFT);
	table_add_column(&table, "status", TABLE_LEFT);
	for (int i = 0; i < TILE_ACTIVITY_COUNT; i++)
		table_add_column(&table, tile_activities[i].title, TABLE_LEFT);
	table_add_column(&table, "pid", TABLE_LEFT);
	table_add_column(&table, "user", TABLE_LEFT);
	table_add_column(&table, "command", TABLE_LEFT);
	table_add_column(&table, "state", TABLE_LEFT);
	table_add_column(&table, "lease", TABLE_LEFT);
	add_tile_rows(&table, report, add_csv_row);
	table_write_csv(&table, report->first, out);
	table_free(&table);
}
