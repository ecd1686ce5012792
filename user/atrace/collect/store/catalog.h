/* SPDX-License-Identifier: MIT */
/* The collections in a store. One exists from when its first host has stored a whole part. */
#ifndef ATRACE_COLLECT_CATALOG_H
#define ATRACE_COLLECT_CATALOG_H

#include <sys/types.h>

#include "atrace/collect/store/store.h"

struct viewer {
	uid_t uid;
	bool administrator; /* sees everybody's */
};

/* These three return the API's replies, or NULL. Newest first; a @limit of 0 is none. */
json_t *catalog_list(struct store *store, struct viewer viewer, size_t limit,
		     struct problem *problem);
/* The manifest with every part that has arrived, "complete", and a "location" for each file. */
json_t *catalog_show(struct store *store, struct viewer viewer, const char *id,
		     struct problem *problem);
/* Stores the manifest of the whole, with the "summary" and the "failed" hosts in @outcome. */
json_t *catalog_finish(struct store *store, uid_t owner, const char *id, const json_t *outcome,
		       struct problem *problem);
int catalog_expire(struct store *store, struct problem *problem);

#endif
