/* SPDX-License-Identifier: MIT */
/*
 * Where a trace stays until the store has it: a private folder for each capture, locked by the
 * process that works on it. Its record has the host's "manifest", and the "outputs" that tracers
 * have yet to deliver. With none of those left it is ready for upload. Any process may die at any
 * point, and the next one carries on from the record.
 */
#ifndef ATRACE_COLLECT_SPOOL_H
#define ATRACE_COLLECT_SPOOL_H

#include <limits.h>

#include "atrace/collect/problem.h"
#include "common/json_value.h"

struct spool_entry {
	int spool, folder;
	char name[NAME_MAX + 1];
	json_t *record;
};

/* Makes the spool at @path if need be. Takes over @record. */
int spool_create(struct spool_entry *entry, const char *path, const char *name, json_t *record,
		 struct problem *problem);
/* False if the entry is gone or, unless we @wait for it, in another's hands. */
bool spool_open(struct spool_entry *entry, const char *path, const char *name, bool wait);
int spool_save(struct spool_entry *entry, struct problem *problem);
/* These two end the use of @entry. */
void spool_close(struct spool_entry *entry);
void spool_remove(struct spool_entry *entry);

/* The entries' names; NULL if there is no spool. */
json_t *spool_list(const char *path);
int64_t spool_bytes(const char *path);

static inline json_t *spool_host(const struct spool_entry *entry)
{
	return json_array_get(json_object_get(json_object_get(entry->record, "manifest"), "hosts"),
			      0);
}

#endif
