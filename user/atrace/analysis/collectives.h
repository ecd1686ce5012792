/* SPDX-License-Identifier: MIT */
/* Which slices of different ranks are one collective, and what that says of their clocks. */
#ifndef ATRACE_ANALYSIS_COLLECTIVES_H
#define ATRACE_ANALYSIS_COLLECTIVES_H

#include "atrace/analysis/sheet.h"
#include "atrace/model/trace.h"

struct collective {
	VECTOR(uint32_t) members; /* a slice from each of two ranks or more */
	bool is_symmetric; /* no rank can finish before all have begun */
};

/* One filled with zeros is empty. */
struct collectives {
	VECTOR(struct collective) all;
	struct map by_slice;
	size_t unmatched; /* slices with no partner */
};

/* Process groups are told apart only if the trace kept args. */
void collectives_match(struct collectives *collectives, const struct trace *trace);
void collectives_free(struct collectives *collectives);

/* A communication kernel, a host library's collective such as gloo:all_reduce, or an MPI call. */
bool slice_communicates(const struct trace *trace, const struct slice *slice);

/* The member that began last. */
uint32_t collective_straggler(const struct collective *collective, const struct trace *trace);

/* How long the other members waited for the straggler, on average. */
int64_t collective_wait_ns(const struct collective *collective, const struct trace *trace);

/* clocks.c */
struct rank_clock {
	int64_t shift_ns; /* to add to the rank's times */
	int64_t error_ns; /* the median disagreement that is left; NO_NUMBER if nothing ties it */
};

/* Fills an entry for each rank. Ranks that collectives join take the clock of the first of them. */
void clocks_estimate(struct rank_clock *clocks, const struct collectives *collectives,
		     const struct trace *trace);

/* collective_sheet.c. Call sheet_free() on each. */
void collectives_fill_sheet(const struct collectives *collectives, const struct trace *trace,
			    struct sheet *sheet);
void clocks_fill_sheet(const struct rank_clock *clocks, const struct collectives *collectives,
		       const struct trace *trace, struct sheet *sheet);

#endif
