/* SPDX-License-Identifier: MIT */
/* One run of `atrace collect`. */
#ifndef ATRACE_COLLECT_COLLECTION_H
#define ATRACE_COLLECT_COLLECTION_H

#include "atrace/collect/client/link.h"
#include "common/collection_id.h"

#define EXIT_PARTIAL 3

enum host_step {
	STEP_PREPARE,
	STEP_MEASURE, /* its clock, once more */
	STEP_READY,
	STEP_START,
	STEP_FOLLOW,
	STEP_OVER,
};

struct host {
	const char *name;
	struct link link;
	enum host_step step;
	json_t *status; /* its latest word, or ours once it has failed */
	bool started;
	size_t notes_told;

	/* Its clock is ahead of ours by at least the first, and at most the second. */
	int64_t least_ahead_ns, most_ahead_ns;
	int measurements;

	bool in_flight;
	uint64_t retry_ns, silent_since_ns;
};

struct collection {
	char id[COLLECTION_ID_SIZE];
	json_t *request; /* what every agent is asked */
	int64_t delay_ms, timeout_ms, wait_ms;
	const char *report; /* NULL for none */
	bool json;

	struct host *hosts;
	size_t host_count;
};

#define for_each_host(host, collection) \
	for (struct host *host = (collection)->hosts; \
	     host < (collection)->hosts + (collection)->host_count; host++)

static inline bool host_is(const struct host *host, const char *state)
{
	return !strcmp(json_member_text(host->status, "state"), state);
}

/* trigger.c: returns when each host has stored its part, or has been named with the reason. */
void trigger_hosts(struct collection *collection);
void host_give_up(struct host *host, const char *state, const char *why);

/* conclude.c: summarises what arrived, stores the manifest, and returns the exit status. */
int conclude_collection(struct collection *collection);

/*
 * analyse.c: returns the summary for the manifest, or NULL having said why. Appends it for people
 * to @out, and writes the report or else sets that to NULL.
 */
json_t *analyse_collection(struct collection *collection, struct text *out);

/*
 * slurm.c: adds the hosts of @job, and replaces it with the number that its cgroup has. Returns
 * 1, and does nothing, where there is no Slurm.
 */
int slurm_find_hosts(char *job, size_t size, json_t *hosts, struct problem *problem);

#endif
