/* SPDX-License-Identifier: MIT */
/* When a model's nodes would run, at their measured times, if only its graph held them back. */
#ifndef ATRACE_ANALYSIS_SCHEDULE_H
#define ATRACE_ANALYSIS_SCHEDULE_H

#include "atrace/analysis/path.h"
#include "atrace/model/graph.h"

struct timing {
	int64_t calls, duration;
	int64_t start; /* the earliest */
	int64_t slack; /* how much longer it could take without delaying the end */
	uint32_t waits_for; /* the input that is ready last, or NONE */
	bool on_device;
};

struct schedule {
	const struct graph *graph;
	struct timing *timings; /* by node */
	size_t measured; /* nodes that the trace has times for */
	int64_t work_ns; /* of all nodes */
	int64_t foreign_ns, operator_ns; /* in operators that are no node; in all operators */
	struct path path; /* from 0; its names are the graph's */
};

/* Takes times from the steps named @step, or from all if that is NULL. */
void schedule_compute(struct schedule *schedule, const struct graph *graph,
		      const struct trace *trace, const char *step);
void schedule_free(struct schedule *schedule);

/* Call sheet_free() on each. */
void schedule_fill_nodes(const struct schedule *schedule, struct sheet *sheet);
void schedule_fill_joins(const struct schedule *schedule, struct sheet *sheet);

#endif
