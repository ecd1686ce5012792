/* SPDX-License-Identifier: MIT */
/* The agent's own words on why values are not ok, fetched when first needed. */
#ifndef CLI_REASONS_H
#define CLI_REASONS_H

#include <asicmon.h>

struct reasons;

/* NULL if out of memory, which the other functions take as having no reasons. */
struct reasons *reasons_new(void);
void reasons_free(struct reasons *reasons);
/* NULL if the agent has none for the status that @metric has, or does not answer at once. */
const char *reasons_find(struct reasons *reasons, const char *id, int tile,
			 const struct asicmon_metric *metric);

#endif
