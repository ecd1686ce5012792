/* SPDX-License-Identifier: MIT */
/* The processor's counters: the launcher tries the very ones that the probe will open. */
#ifndef ATRACE_INSTRUMENT_COUNTERS_H
#define ATRACE_INSTRUMENT_COUNTERS_H

#include <linux/perf_event.h>

#include "atrace/wire/calls.h"

#define COUNTER_OF(event) \
	{ \
		.type = PERF_TYPE_HARDWARE, .size = sizeof(struct perf_event_attr), \
		.config = (event), .exclude_kernel = 1, .exclude_hv = 1, \
	}

static inline const struct perf_event_attr *counter_attributes(enum measure measure)
{
	static const struct perf_event_attr instructions = COUNTER_OF(PERF_COUNT_HW_INSTRUCTIONS);
	static const struct perf_event_attr misses = COUNTER_OF(PERF_COUNT_HW_CACHE_MISSES);

	return measure == MEASURE_INSTRUCTIONS ? &instructions : &misses;
}

#endif
