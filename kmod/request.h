/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_REQUEST_H
#define ASICMON_REQUEST_H

#include "owner.h"
#include "stock.h"

/* The tiles that a request names on one device, to which it holds a reference. */
struct asicmon_choice {
	struct asicmon_device *adev;
	DECLARE_TILES(tiles);
};

/* What a caller asks for. It lives on that caller's stack. */
struct asicmon_request {
	/* ASICMON_LEASE_* */
	u32 flags;
	u32 count;
	u32 min_level;
	u64 min_free_memory;
	const char *kind;
	const char *job;
	struct asicmon_owner owner;
	struct asicmon_choice *choices;
	u32 choice_count;
	/* There is no choice to make: it wants all that it named. */
	bool wants_all;
	/* In jiffies; what is left of it after a wait. */
	long timeout;

	/* The rest is under the ledger's lock while it waits. */
	struct list_head node;
	struct asicmon_lease *lease;
	int error;
	enum asicmon_refusal refusal;
	u32 available;
	/* Only scrubbing or draining is in its way. */
	bool nearly_free;
	/* No wait can help. */
	bool hopeless;
};

int asicmon_request_init(struct asicmon_request *request, const struct asicmon_lease_acquire *args);
void asicmon_request_fini(struct asicmon_request *request);
int asicmon_request_refuse(struct asicmon_request *request, enum asicmon_refusal refusal,
			   u32 available);

#endif
