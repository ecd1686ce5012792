/* SPDX-License-Identifier: MIT */
/*
 * How a user reaches the store: a folder's path, s3://BUCKET/PREFIX with keys of their own, or
 * agent://HOST:PORT. ATRACE_STORE gives one; without it we try this host's agent, the source of
 * the user's last collection, and the default folder.
 */
#ifndef ATRACE_COLLECT_SOURCE_H
#define ATRACE_COLLECT_SOURCE_H

#include "atrace/collect/problem.h"
#include "common/json_value.h"

#define STORE_VARIABLE "ATRACE_STORE"
#define AGENT_SCHEME "agent://"

/* As catalog_list() and catalog_show(). */
json_t *source_list(size_t limit, struct problem *problem);
json_t *source_open(const char *id, struct problem *problem);
void source_remember(const char *source);

/*
 * Gives each file of an opened @manifest a "path" on this host, downloading it if need be, and
 * checks its sum.
 */
int fetch_files(json_t *manifest, struct problem *problem);

#endif
