/* SPDX-License-Identifier: MIT */
/* How each tile's jobs compare with those of the same name elsewhere. */
#ifndef ATRACE_ANALYSIS_TILES_H
#define ATRACE_ANALYSIS_TILES_H

#include "atrace/analysis/sheet.h"
#include "atrace/model/trace.h"

/* The jobs of one name on one tile. */
struct tile_pace {
	uint32_t name, track;
	int64_t median_ns;
	int64_t others_ns; /* the median of the other tiles' medians, or NO_NUMBER */
};

struct tile_report {
	VECTOR(struct tile_pace) paces;
	struct map ids; /* by track and name */
};

void tile_report_compute(struct tile_report *report, const struct trace *trace);
void tile_report_free(struct tile_report *report);

/* How much sooner other tiles would have done @job; 0 unless its tile is slow as a rule. */
int64_t tile_excess_ns(const struct tile_report *report, const struct slice *job);

/* As "sim0 tile 2". */
void append_tile_name(struct text *out, const struct trace *trace, uint32_t track);

/* Adds its rows to a sheet with this layout. */
extern const struct sheet_layout tiles_layout;
void tiles_fill_sheet(const struct trace *trace, struct sheet *sheet);

#endif
