/* SPDX-License-Identifier: MIT */
/*
 * What a collection holds; Documentation/collecting.md gives the format. Each host stores a
 * manifest of its own part after its files, and whoever asked then adds the one of the whole.
 */
#ifndef ATRACE_COLLECT_MANIFEST_H
#define ATRACE_COLLECT_MANIFEST_H

#include "atrace/collect/problem.h"
#include "common/json_value.h"

#define MANIFEST_VERSION 1
#define MANIFEST_NAME "manifest.json"
#define MANIFEST_SUFFIX ".json"
#define MANIFEST_MAX_SIZE (32 << 20)
#define STORED_NAME_SIZE 160
#define MAX_CLOCK_OFFSET_NS (INT64_C(86400) * 1000000000)

/* NULL unless it is a manifest whose names are safe in a path. Its owner can edit it. */
json_t *manifest_parse(const char *text, size_t length, struct problem *problem);
int manifest_check(const json_t *manifest, struct problem *problem);

/* Adds the hosts of @more. One that has stored its part replaces the word that it had failed. */
void manifest_add_hosts(json_t *manifest, const json_t *more);
bool manifest_has_part(const json_t *manifest, const char *part);
/* Whether every host that was asked has stored all that it should. */
bool manifest_is_complete(const json_t *manifest);
/* A row of `atrace list`. */
json_t *manifest_digest(const json_t *manifest);

bool is_stored_name(const char *name);
bool is_manifest_name(const char *name);

#endif
