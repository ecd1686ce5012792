/* SPDX-License-Identifier: MIT */
/*
 * What to fix. Removing time from the critical path saves at most that time, and less once another
 * path becomes the longest, so each gain is an upper bound, and gains do not add up.
 */
#ifndef ATRACE_ANALYSIS_ADVICE_H
#define ATRACE_ANALYSIS_ADVICE_H

#include "atrace/analysis/path.h"

struct finding {
	const char *kind, *title, *remedy;
	struct text evidence;
	int64_t gain_ns;
	int64_t at_ns, worst_ns; /* its longest instance */
};

struct advice {
	int64_t window_ns;
	bool blind; /* the trace has nothing for a path to follow, so no finding is no good news */
	VECTOR(struct finding) findings; /* the largest gain first */
};

void advice_compute(struct advice *advice, const struct trace *trace, const struct path *path,
		    const struct collectives *collectives);
void advice_free(struct advice *advice);

/* Call sheet_free() on it. It holds the advice's text. */
void advice_fill_sheet(const struct advice *advice, struct sheet *sheet);
/* The sentence that stands in for findings when there are none. */
void advice_explain_none(const struct advice *advice, struct text *out);
void advice_write_for_people(const struct advice *advice, struct text *out);

#endif
