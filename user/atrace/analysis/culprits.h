/* SPDX-License-Identifier: MIT */
/* Which tile, lock holder or rival for the processor a segment of the path is owed to. */
#ifndef ATRACE_ANALYSIS_CULPRITS_H
#define ATRACE_ANALYSIS_CULPRITS_H

#include "atrace/analysis/path.h"
#include "atrace/analysis/tiles.h"

enum culprit_kind {
	CULPRIT_TILE,
	CULPRIT_LOCK,
	CULPRIT_CPU,
	CULPRIT_KINDS,
};

struct blame {
	enum culprit_kind kind;
	uint32_t who; /* a tile's track, or else a thread's name, which is 0 if unknown */
	int64_t ns; /* 0 if nobody is to blame */
};

struct culprits {
	const struct trace *trace;
	struct tile_report tiles;
	VECTOR(struct blame) totals;
	struct map total_ids; /* by kind and who */
	struct blame worst[CULPRIT_KINDS];
};

void culprits_init(struct culprits *culprits, const struct trace *trace);
void culprits_free(struct culprits *culprits);

/* Also adds the result to the totals. */
struct blame culprits_weigh(struct culprits *culprits, const struct segment *segment);

/* Starts a sentence on what happened, and who has the most of the blame for it. */
void culprits_describe(const struct culprits *culprits, enum culprit_kind kind, struct text *out);

#endif
