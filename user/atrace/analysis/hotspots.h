/* SPDX-License-Identifier: MIT */
/* The flat profile of samples: each counts for its innermost function alone. */
#ifndef ATRACE_ANALYSIS_HOTSPOTS_H
#define ATRACE_ANALYSIS_HOTSPOTS_H

#include "atrace/analysis/sheet.h"
#include "atrace/model/trace.h"

/* Adds its rows, the longest first, to a sheet with this layout. */
extern const struct sheet_layout hotspots_layout;
void hotspots_fill_sheet(const struct trace *trace, struct sheet *sheet);

#endif
