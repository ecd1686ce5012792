/* SPDX-License-Identifier: MIT */
/* What each slice cost by itself, and what it cost the device. */
#ifndef ATRACE_ANALYSIS_COSTS_H
#define ATRACE_ANALYSIS_COSTS_H

#include "atrace/model/trace.h"

struct cost {
	/*
	 * Its duration less that of the slices directly inside it. To anything but a function,
	 * functions are transparent, so that recording Python stacks changes no operator's figure.
	 */
	int64_t self_ns;
	int64_t device_ns; /* of the activities launched inside it */
	int64_t self_device_ns; /* of those, all not launched inside an operator within it */
	bool is_recursive; /* it is inside a slice of the same type */
	bool only_redispatches; /* its only child is of the same type */
};

typedef void cost_visitor(void *context, uint32_t slice, const struct cost *cost);

/* Visits every slice once, each after those inside it. */
void costs_visit(const struct trace *trace, cost_visitor *visit, void *context);

#endif
