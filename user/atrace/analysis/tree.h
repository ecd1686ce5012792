/* SPDX-License-Identifier: MIT */
/* The hierarchical profile: the flame graph as a table, each caller above its callees. */
#ifndef ATRACE_ANALYSIS_TREE_H
#define ATRACE_ANALYSIS_TREE_H

#include "atrace/analysis/sheet.h"
#include "atrace/model/trace.h"

struct tree {
	struct sheet sheet;
	struct strings names; /* indented */
};

/* Unless @top is 0, only so many stacks, those with most time of their own, and their callers. */
void tree_compute(struct tree *tree, const struct trace *trace, size_t top, bool indent);
void tree_free(struct tree *tree);

#endif
