/* SPDX-License-Identifier: MIT */
/* What changed between two traces. Rows hold self time, so a change shows where it was made. */
#ifndef ATRACE_ANALYSIS_DIFF_H
#define ATRACE_ANALYSIS_DIFF_H

#include "atrace/analysis/estimate.h"
#include "atrace/analysis/profile.h"
#include "atrace/analysis/sheet.h"

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

enum verdict {
	VERDICT_SAME,
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_APPEARED,
	VERDICT_VANISHED,
};

/* Figures are for one step if the diff is per step, else for the whole trace. */
struct change {
	const char *kind, *name, *shape; /* the traces own them; @shape may be NULL */
	struct estimate sides[SIDES];
	uint64_t counts[SIDES]; /* in all */
	double noise_ns;
	enum verdict verdict;
};

struct diff {
	bool per_step; /* if both traces have steps */
	size_t steps[SIDES];
	uint64_t dropped_events;
	struct change total; /* a step, or the trace */
	/* What got worse, then what got better, then the rest; in each the largest first. */
	VECTOR(struct change) changes;
};

void diff_compute(struct diff *diff, const struct trace *before, const struct trace *after);
void diff_free(struct diff *diff);

/* A real change that adds more than @ratio of the total before, or NULL. */
const struct change *diff_worst_over(const struct diff *diff, double ratio);

static inline double change_ns(const struct change *change)
{
	return change->sides[AFTER].mean - change->sides[BEFORE].mean;
}

enum diff_part {
	DIFF_WORSE,
	DIFF_BETTER,
	DIFF_SAME,
	DIFF_ALL,
};

static inline enum diff_part change_part(const struct change *change)
{
	if (change->verdict == VERDICT_SAME)
		return DIFF_SAME;
	return change->verdict == VERDICT_SLOWER || change->verdict == VERDICT_APPEARED ?
		       DIFF_WORSE :
		       DIFF_BETTER;
}

/* diff_sheet.c. Call sheet_free() on each. */
const char *verdict_name(enum verdict verdict);
void diff_fill_sheet(const struct diff *diff, enum diff_part part, struct sheet *sheet);
void diff_fill_total(const struct diff *diff, struct sheet *sheet);

#endif
