/* SPDX-License-Identifier: MIT */
/*
 * Where a command's values come from: the agent while one is running, and
 * otherwise a sampler in this process. Functions say on stderr why they fail.
 */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include <asicmon.h>
#include <jansson.h>

#include "cli/reasons.h"
#include "sampler/sampler.h"

struct source {
	struct sampler_options options;
	struct asicmon *system; /* NULL with a sysroot */
	struct sampler *sampler; /* NULL while the agent does the sampling */
	struct reasons *reasons; /* NULL unless it does */
};

/* @interval_ns is how often the caller means to refresh. */
int source_open(struct source *source, const char *sysroot, uint64_t interval_ns);
void source_close(struct source *source);

/* Brings the values up to date. The @host that has them lasts until the next call. */
int source_refresh(struct source *source, struct asicmon **host);

/* What the agent serves at @path or, with no agent, what @make says of our own sampler. */
json_t *source_report(const struct source *source, const char *path,
		      json_t *(*make)(const struct sampler *sampler));

/* Why @metric is not ok, as exactly as is known. */
const char *source_reason(const struct source *source, const char *id, int tile,
			  const struct asicmon_metric *metric);

/* Tells the user that there is no device, and what to try. */
void source_explain_empty(const struct source *source);

#endif
