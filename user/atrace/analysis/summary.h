/* SPDX-License-Identifier: MIT */
/* Everything that `atrace summary` knows of a trace. */
#ifndef ATRACE_ANALYSIS_SUMMARY_H
#define ATRACE_ANALYSIS_SUMMARY_H

#include "atrace/analysis/device.h"
#include "atrace/analysis/profile.h"
#include "atrace/analysis/sheet.h"

struct summary {
	const struct trace *trace;
	struct profile profile;
	struct device_report device;
};

enum summary_sheet {
	SHEET_DEVICE,
	SHEET_IDLE,
	SHEET_RANKS,
	SHEET_STEPS,
	SHEET_OPERATORS,
	SHEET_KERNELS,
	SHEET_FUNCTIONS,
	SHEET_ANNOTATIONS,
	SHEET_RUNTIME_CALLS,
	SHEET_LAUNCHES,
	SHEET_OUTLIERS,
	SHEET_REPAIRS,
	SHEET_TILES,
	SHEET_THREADS,
	SHEET_CALL_PATHS,
	SHEET_MEASURES,
	SHEET_PROBES,
	SHEET_HOTSPOTS,
	SUMMARY_SHEETS,
};

void summary_compute(struct summary *summary, const struct trace *trace);
void summary_free(struct summary *summary);

/* Call sheet_free() on each. They hold the trace's strings. */
void summary_fill_sheets(const struct summary *summary, struct sheet sheets[SUMMARY_SHEETS]);

/* The sheet with this JSON key, or -1. */
int summary_sheet_named(const char *key);

#endif
