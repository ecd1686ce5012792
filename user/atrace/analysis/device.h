/* SPDX-License-Identifier: MIT */
/* How the devices spent their time. A rank's devices count as one, and ranks are added up. */
#ifndef ATRACE_ANALYSIS_DEVICE_H
#define ATRACE_ANALYSIS_DEVICE_H

#include "atrace/analysis/spread.h"
#include "atrace/model/trace.h"

struct device_totals {
	int64_t activities, linked;
	int64_t span_ns, idle_ns;
	int64_t compute_ns, communication_ns, memory_ns, overlap_ns;
};

/* Each moment of idleness is blamed according to the activity that ended it. */
enum idle_cause {
	IDLE_HOST, /* the host had not yet begun to launch it */
	IDLE_LAUNCH, /* the launch had begun, and had not returned when the device fell idle */
	IDLE_QUEUED, /* it had been launched before the device fell idle */
	IDLE_UNKNOWN, /* it has no known launch */
	IDLE_CAUSES,
};

struct idle_share {
	int64_t gaps, total_ns, max_ns;
};

/* From the return of each call of this name to the start of the first work that it launched. */
struct launch_row {
	uint32_t name;
	int64_t count, total_ns;
	struct spread spread;
};

struct device_report {
	struct device_totals totals;
	struct device_totals *by_rank;
	struct device_totals *by_step; /* of the work launched in it, whenever that ran */
	struct idle_share idle[IDLE_CAUSES];
	VECTOR(struct launch_row) launches; /* longest first */
};

void device_report_compute(struct device_report *report, const struct trace *trace);
void device_report_free(struct device_report *report);

#endif
