/* SPDX-License-Identifier: MIT */
/* Accounting: the state that its files share. */
#ifndef USAGE_USAGE_H
#define USAGE_USAGE_H

#include "agent/agent.h"
#include "agent/api/api.h"
#include "book.h"
#include "meter.h"

/* One device's last list of processes. */
struct listing {
	char id[ASICMON_ID_SIZE];
	uint64_t time_ns; /* the sampler's */
	int64_t realtime_ns;
	/* The account of its only process, which gets its energy; else empty. */
	char sole_user[ACCOUNT_KEY_SIZE];
	bool has_unleased_user;
};

struct usage {
	struct agent *agent;
	int64_t retention_ms;
	int64_t max_records;
	struct book book;
	struct meters meters;
	struct loop_source *timer;
	uint64_t next_trim_ns;

	int ledger; /* negative while there is no module */
	struct asicmon_ledger_get ledger_totals;

	char boot_id[40];
	int64_t watched_until_ns; /* when processes were last listed, by this agent or the last */
	int64_t longest_listing_ns; /* over a longer gap, a process's load says nothing */
	struct listing *listings; /* in the order of the sampler's devices */
	size_t listing_count;
};

/* Charges the @active leases, a list that ends with NULL, for the round that has ended. */
void usage_meter_leases(struct usage *usage, struct asicmon_lease_info *const *active);
/* Charges a lease's time and errors so far. False if its account cannot be opened. */
bool usage_settle_lease(struct usage *usage, const struct asicmon_lease_info *lease);

void usage_follow_devices(struct usage *usage);
/* Charges the processes that none of the @active leases covers. */
void usage_charge_processes(struct usage *usage, struct asicmon_lease_info *const *active);
/* NULL for a device that the sampler does not have. */
const struct listing *usage_find_listing(const struct usage *usage, const char *id);

/* Brings the store up to date. */
void usage_flush(struct usage *usage);
void usage_serve_report(struct api_request *request, void *context);

#endif
