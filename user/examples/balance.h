/* SPDX-License-Identifier: MIT */
/* The parts of asicmon-balance. */
#ifndef EXAMPLES_BALANCE_H
#define EXAMPLES_BALANCE_H

#include <asicmon.h>
#include <linux/asicmon_job.h>
#include <sys/queue.h>

#define FEATURES 16
/* Requests that a tile is given at once, so that it need not wait for us between them. */
#define DEPTH 4

struct model {
	unsigned int version;
	int32_t weights[FEATURES];
};

struct request {
	STAILQ_ENTRY(request) link;
	char id[64];
	int32_t features[FEATURES];
};

STAILQ_HEAD(requests, request);

/* One copy of the model, on a tile that has a lease of its own. */
struct copy {
	struct asicmon_lease *lease;
	char device[ASICMON_ID_SIZE];
	uint32_t tile;
	unsigned int version;
	bool retiring; /* it takes no more requests, and goes when it has answered those that it has */
	bool lost;

	struct asicmon_ring *ring;
	struct tile_memory *memory;
	uint32_t submitted, answered;
	struct request *running[DEPTH];
};

/* balance_copy.c. Whatever finds that the tile is gone marks the copy as lost. */

/* Returns NULL after a success, and else why not. */
const char *copy_start(struct copy *copy, struct asicmon *host, const struct model *model);
/* Puts the requests that it did not answer back at the head of @waiting. */
void copy_stop(struct copy *copy, struct requests *waiting);
void copy_submit(struct copy *copy, struct request *request);
/* The next request that is done, or NULL. */
struct request *copy_collect(struct copy *copy, int32_t *answer);
/* For when its lease polls readable. */
void copy_hear_news(struct copy *copy);

/* balance_netlink.c */

/* Exits if the module is not there. */
void utilization_connect(void);
/* From 0 to 1, or NaN if it is not known. */
double utilization_of(const char *device);

#endif
