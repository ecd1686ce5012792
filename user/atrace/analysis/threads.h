/* SPDX-License-Identifier: MIT */
/* Each thread's time on a processor, waiting for one, and blocked. */
#ifndef ATRACE_ANALYSIS_THREADS_H
#define ATRACE_ANALYSIS_THREADS_H

#include "atrace/analysis/sheet.h"
#include "atrace/model/trace.h"

/* Adds its rows, the busiest first, to a sheet with this layout. */
extern const struct sheet_layout threads_layout;
void threads_fill_sheet(const struct trace *trace, struct sheet *sheet);

#endif
