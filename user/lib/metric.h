/* SPDX-License-Identifier: MIT */
#ifndef LIB_METRIC_H
#define LIB_METRIC_H

#include <asicmon.h>

struct sample_time {
	uint64_t now_ns; /* on the pages' clock */
	int64_t offset_ns; /* from there to the caller's */
};

struct asicmon_metric {
	const struct asicmon_metric_desc *desc;
	const struct sample_time *time;
	struct asicmon_record record;
	double value; /* in base units, or NaN; worked out once for each new record */
};

double metric_scale(const struct asicmon_metric *metric);

#endif
