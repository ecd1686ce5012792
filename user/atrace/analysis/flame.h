/* SPDX-License-Identifier: MIT */
/* Time added up by call stack. Device work stands on the stack that launched it. */
#ifndef ATRACE_ANALYSIS_FLAME_H
#define ATRACE_ANALYSIS_FLAME_H

#include "atrace/analysis/path.h"

/* The roots. They measure different things, so they are kept apart. */
enum flame_root {
	FLAME_HOST,
	FLAME_DEVICE,
	FLAME_SAMPLES,
	FLAME_ROOTS,
};

struct flame_node {
	const char *name; /* the trace owns it */
	uint32_t parent; /* a lower index, or NONE for a root */
	int64_t self_ns;
	int64_t critical_ns; /* the part of @self_ns that is on the critical path */
};

struct flame {
	VECTOR(struct flame_node) nodes; /* the roots come first */
};

void flame_compute(struct flame *flame, const struct trace *trace, const struct path *path);
void flame_free(struct flame *flame);

#endif
