/* SPDX-License-Identifier: MIT */
/* Objects named OWNER/ID/NAME, in a folder or an S3 bucket. Each appears whole or not at all. */
#ifndef ATRACE_COLLECT_STORE_H
#define ATRACE_COLLECT_STORE_H

#include "atrace/collect/problem.h"
#include "common/json_value.h"

#define STORE_KEY_SIZE 320

struct store;

struct store_operations {
	/* Appends the keys under @prefix, which is "", "OWNER/" or "OWNER/ID/". */
	int (*list)(struct store *store, const char *prefix, json_t *keys, struct problem *problem);
	/* For manifests: it fails past MANIFEST_MAX_SIZE. */
	int (*get)(struct store *store, const char *key, struct text *data,
		   struct problem *problem);
	int (*put)(struct store *store, const char *key, int fd, struct problem *problem);
	int (*remove)(struct store *store, const char *key, struct problem *problem);
	/* Appends a path or a URL by which its owner can read it, with no key. */
	void (*locate)(struct store *store, const char *key, struct text *out);
	void (*close)(struct store *store);
};

struct store {
	const struct store_operations *ops;
	const json_t *settings;
};

/*
 * @settings has the keys of the configuration's [store], with "retention_ms", and "create" for a
 * folder that may be made. It must outlive the store. NULL on failure.
 */
struct store *store_open(const json_t *settings, struct problem *problem);
/* Accepts NULL. */
void store_close(struct store *store);
int store_put_json(struct store *store, const char *key, const json_t *value,
		   struct problem *problem);

struct store *folder_store_open(const json_t *settings);
struct store *s3_store_open(const json_t *settings, struct problem *problem);

#endif
