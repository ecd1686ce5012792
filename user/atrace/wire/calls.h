/* SPDX-License-Identifier: MIT */
/* The chunks that hold instrumented calls. Documentation/instrumentation.md lists their fields. */
#ifndef ATRACE_WIRE_CALLS_H
#define ATRACE_WIRE_CALLS_H

#include <stdbool.h>
#include <stdint.h>

enum call_chunk {
	CHUNK_CALLS = 34,
	CHUNK_TALLIES = 35,
	CHUNK_PROBES = 36,
};

/* Below the label, in a call's first number. */
enum call_flag {
	CALL_ESTIMATED = 1 << 0, /* no exit was seen */
	CALL_ON_OTHER_STACK = 1 << 1,
};

#define CALL_FLAG_BITS 2

/* A tally's mean and deviation are in these parts of a nanosecond. */
#define TALLY_SCALE 256

enum probe_method {
	METHOD_PATCH,
	METHOD_UPROBE,
};

/* What a call can be measured by, besides the clock. */
enum measure {
	MEASURE_CPU,
	MEASURE_MEMORY,
	MEASURE_PAGE_FAULTS,
	MEASURE_INSTRUCTIONS,
	MEASURE_CACHE_MISSES,
	MEASURES,
};

#define for_each_measure(measure, set) \
	for (unsigned int left_ = (set), measure; left_ && (measure = __builtin_ctz(left_), true); \
	     left_ &= left_ - 1)

#endif
