/* SPDX-License-Identifier: MIT */
/* What a recording with --instrument has besides slices. */
#ifndef ATRACE_MODEL_TALLY_H
#define ATRACE_MODEL_TALLY_H

#include "atrace/wire/calls.h"

/* The same as a sheet's NO_NUMBER. */
#define NOT_MEASURED INT64_MIN
/* In the order of enum measure. */
#define MEASURE_KEYS "cpu_ns", "memory_bytes", "page_faults", "instructions", "cache_misses"

/* The calls of a function, or of a function on one path, that were added up as they ended. */
struct tallied {
	uint32_t rank;
	uint32_t name;
	uint32_t caller; /* an earlier tally, or NONE */
	uint32_t depth;
	uint32_t outline; /* in trace.details: the name, indented by @depth */
	bool is_traced; /* the calls are slices too, and only @measured adds anything */
	int64_t count;
	/* A recursive call counts once towards @total_ns and @measured. */
	int64_t total_ns, self_ns;
	int64_t min_ns, max_ns, slowest_start;
	double mean_ns, deviation_ns; /* of the calls themselves, not of a sample */
	int64_t measured[MEASURES];
};

/* Adds the figures of @more. */
void tally_add(struct tallied *tally, const struct tallied *more);

/* How a rank was instrumented. */
struct probing {
	uint32_t rank;
	enum probe_method method;
	int64_t cost_ps; /* of a call */
	int64_t calls;
	int64_t estimated; /* calls whose exit was not seen */
	int64_t unmatched; /* exits whose entry was not */
};

#endif
