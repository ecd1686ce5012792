/* SPDX-License-Identifier: MIT */
/* The tables of a recording with --instrument. */
#ifndef ATRACE_ANALYSIS_TALLIES_H
#define ATRACE_ANALYSIS_TALLIES_H

#include "atrace/analysis/sheet.h"
#include "atrace/analysis/spread.h"
#include "atrace/model/trace.h"

typedef VECTOR(struct tallied) tally_list;

/* Adds them up by name. Those that are slices as well count only if @traced_too. */
void tallies_by_name(const struct trace *trace, bool traced_too, tally_list *list);

/* Its percentiles are NO_NUMBER. */
struct spread tally_spread(const struct tallied *tally);

extern const struct sheet_layout call_paths_layout, measures_layout, probes_layout;

void call_paths_fill_sheet(const struct trace *trace, struct sheet *sheet);
void measures_fill_sheet(const struct trace *trace, struct sheet *sheet);
void probes_fill_sheet(const struct trace *trace, struct sheet *sheet);

#endif
