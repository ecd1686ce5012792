/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_LEASE_H
#define ASICMON_LEASE_H

#include <linux/kref.h>
#include <linux/rwsem.h>
#include <linux/wait.h>

#include "owner.h"

struct asicmon_picks;
struct asicmon_request;

/* A tile's counters. */
struct asicmon_use {
	u64 held_ns;
	u64 busy_ns;
	u64 tile_errors;
	u64 device_errors;
};

/* One tile of a lease. */
struct asicmon_part {
	struct asicmon_lease *lease;
	/* NULL once the tile has gone back. */
	struct asicmon_stock *stock;
	/* All but its use. */
	struct asicmon_lease_tile info;
	/* While @counting, where the counters stood at the start; else what was used. */
	struct asicmon_use use;
	bool counting;
	/* The gatekeeper must be asked before the tile is used, and before it goes back. */
	bool gated;
	/* Under the lease's map_lock too. While it is set, @stock is not NULL. */
	bool mappable;
};

/*
 * Under the ledger's lock. References are held by the ledger, first as a lease and
 * then as an ended record, by each holder and by each tile that it left dirty.
 */
struct asicmon_lease {
	struct kref ref;
	/* 0 until it enters the ledger. */
	u64 id;
	enum asicmon_lease_state state;
	enum asicmon_end end;
	/* Why it never became active, if that was not its caller's doing. */
	enum asicmon_refusal refusal;
	bool place_again;
	bool awaits_gate;
	/* Listeners have heard of it. */
	bool announced;
	u32 flags;
	u32 count;
	u32 level;

	/* The cgroup is let go when the lease has ended. */
	struct asicmon_owner owner;
	u64 cgroup_id;
	struct pid *pid;
	char job[ASICMON_JOB_SIZE];
	char cgroup[ASICMON_CGROUP_SIZE];

	/* Fixed once granted. */
	struct asicmon_part *parts;
	u32 part_count;
	/* Parts that still have their tile, and tiles that it left and that are still dirty. */
	u32 tiles_held;
	u32 tiles_dirty;

	/* All 0 unless it became active. */
	u64 start_ns;
	u64 start_realtime_ns;
	u64 end_ns;
	u64 sequence;

	/* Open files, or the caller until it has one. The inode goes with the last. */
	unsigned int holders;
	struct inode *inode;
	struct rw_semaphore map_lock;
	/* Counts what its holders should hear of. */
	unsigned long news;
	wait_queue_head_t wait;
};

static inline bool asicmon_lease_is_over(const struct asicmon_lease *lease)
{
	return READ_ONCE(lease->state) > ASICMON_LEASE_ACTIVE;
}

struct asicmon_lease *asicmon_lease_new(const struct asicmon_request *request);
void asicmon_lease_put(struct asicmon_lease *lease);
void asicmon_lease_settle(struct asicmon_lease *lease);
void asicmon_lease_close(struct asicmon_lease *lease);

/* These need the ledger's lock. */
int asicmon_lease_enter(struct asicmon_request *request);
int asicmon_lease_grant(struct asicmon_lease *lease, const struct asicmon_picks *picks);
void asicmon_lease_activate(struct asicmon_lease *lease);
void asicmon_lease_end(struct asicmon_lease *lease, enum asicmon_end end);
int asicmon_lease_abort(struct asicmon_lease *lease, enum asicmon_refusal refusal);
void asicmon_lease_drained(struct asicmon_lease *lease);
void asicmon_lease_ungate(struct asicmon_part *part);
void asicmon_lease_lose(struct asicmon_part *part, enum asicmon_end why);
void asicmon_lease_review(struct asicmon_part *part, bool faulted, bool withdrawn);
void asicmon_lease_tell(struct asicmon_lease *lease);
struct asicmon_use asicmon_lease_use(const struct asicmon_part *part, u64 now);

#endif
