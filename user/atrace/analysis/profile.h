/* SPDX-License-Identifier: MIT */
/* Slices and samples added up by name. */
#ifndef ATRACE_ANALYSIS_PROFILE_H
#define ATRACE_ANALYSIS_PROFILE_H

#include "atrace/analysis/spread.h"
#include "atrace/model/trace.h"

enum group {
	GROUP_OPERATORS,
	GROUP_KERNELS,
	GROUP_FUNCTIONS,
	GROUP_ANNOTATIONS,
	GROUP_RUNTIME_CALLS,
	GROUPS,
};

/* GROUPS for a slice that no profile lists. */
enum group group_of(const struct slice *slice);

/* In the singular, as in "kernel". */
const char *group_name(enum group group);

/* Operators are told apart by shape too, if the trace kept shapes. */
static inline uint32_t row_shape(const struct trace *trace, uint32_t slice)
{
	return trace->slices.at[slice].kind == SLICE_OPERATOR ? slice_shape(trace, slice) : 0;
}

struct row {
	enum group group;
	enum slice_kind kind; /* of its first slice */
	uint32_t name, shape;
	uint64_t count;
	uint64_t calls; /* as @count, but an operator that only redispatches to itself is one */
	uint64_t samples, self_samples;
	/* A function's recursive calls count once towards @total_ns and @device_ns. */
	int64_t total_ns, self_ns;
	int64_t device_ns, self_device_ns;
	struct spread spread;
};

/* A slice that took far longer than others of its row. */
struct outlier {
	uint32_t slice;
	int64_t median_ns;
};

#define MAX_OUTLIERS 100

struct profile {
	VECTOR(struct row) rows; /* longest first */
	VECTOR(struct outlier) outliers; /* the most time lost first */
};

void profile_compute(struct profile *profile, const struct trace *trace);
void profile_free(struct profile *profile);

#endif
