/* SPDX-License-Identifier: MIT */
/* The forms that one report of `asicmon stat` can take. */
#ifndef CLI_STAT_H
#define CLI_STAT_H

#include "cli/watch.h"
#include "common/text.h"

struct stat_report {
	const struct watch *watch;
	const struct tile_filter *tiles; /* NULL unless the report is about tiles */
	const char *time; /* NULL unless asked for */
	bool first;
};

typedef void stat_writer(const struct stat_report *report, struct text *out);

stat_writer stat_write_summary;
stat_writer stat_write_metrics;
stat_writer stat_write_metrics_csv;
stat_writer stat_write_tiles;
stat_writer stat_write_tiles_csv;
stat_writer stat_write_json;

#endif
