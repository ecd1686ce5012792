/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_STOCK_H
#define ASICMON_STOCK_H

#include <linux/asicmon_lease.h>
#include <linux/bitmap.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/workqueue.h>

#include "pool.h"

struct asicmon_client;
struct asicmon_device;
struct asicmon_lease;
struct asicmon_part;
struct asicmon_provider_ops;

#define DECLARE_TILES(name) DECLARE_BITMAP(name, ASICMON_MAX_TILES)

/* A tile, as leases see it. */
struct asicmon_slot {
	struct asicmon_stock *stock;
	/* Its holder, or NULL. */
	struct asicmon_part *part;
	/* The id of its holder's lease, or 0, for tracers to read with no lock. */
	u64 lease_id;
	/* While it is dirty, the lease that it left, with a reference. */
	struct asicmon_lease *previous;
	/* Lets the driver do one thing at a time to it. */
	struct mutex ops_lock;
	struct work_struct scrub;
	atomic64_t faults;
};

/*
 * A device, as leases see it. It lives as long as the device, and is under the
 * ledger's lock except where it says otherwise.
 */
struct asicmon_stock {
	/* These are fixed before the device is added. */
	struct asicmon_device *adev;
	u32 tile_count;
	const struct asicmon_provider_ops *ops;
	void *priv;
	u64 window_size;
	bool window_is_io;

	/* Written to reset the device, and read for an operation on a tile. */
	struct rw_semaphore ops_rwsem;

	/* Drivers report from any context, so these are atomic and @fault_work follows up. */
	DECLARE_TILES(hung);
	DECLARE_TILES(failed);
	DECLARE_TILES(reported);
	bool reported_failure;
	atomic64_t device_faults;
	atomic64_t link_errors;
	struct work_struct fault_work;

	/* The status words in the pages; NULL unless the device is in the ledger. */
	u64 *status;
	struct list_head node;
	struct asicmon_stock *parent;
	struct list_head children;
	struct list_head sibling;

	/* Copies from the device, whose lock is outside the ledger's. */
	u32 flags;
	char kind[ASICMON_DRIVER_SIZE];
	u64 free_memory;
	u64 free_memory_until_ns;

	struct asicmon_client *gatekeeper;
	bool occupied;
	DECLARE_TILES(withdrawn);
	DECLARE_TILES(held);
	/* Those of @held whose lease is over. */
	DECLARE_TILES(draining);
	DECLARE_TILES(dirty);
	/* Kept for requests that wait. */
	DECLARE_TILES(reserved);

	/* These follow from the rest. @all_flags adds what it inherits to @flags. */
	u32 all_flags;
	bool relative_held;
	DECLARE_TILES(free);
	u32 free_count;
	struct asicmon_member members[ASICMON_POOLS_PER_STOCK];

	/* For the request that is being placed: the tiles that it named, and those picked. */
	const unsigned long *named;
	DECLARE_TILES(picked);
	struct list_head pick;

	struct asicmon_slot slots[];
};

/* In the order of their handles. */
extern struct list_head asicmon_stocks;

static inline u32 asicmon_slot_index(const struct asicmon_slot *slot)
{
	return slot - slot->stock->slots;
}

static inline bool asicmon_stock_lacks_gatekeeper(const struct asicmon_stock *stock)
{
	return stock->flags & ASICMON_DEVICE_GATED && !stock->gatekeeper;
}

static inline enum asicmon_level asicmon_stock_level(const struct asicmon_stock *stock)
{
	if (stock->window_size)
		return ASICMON_LEVEL_REVOCABLE;
	return stock->flags & ASICMON_DEVICE_GATED ? ASICMON_LEVEL_GATED : ASICMON_LEVEL_ADVISORY;
}

/* These take the ledger's lock. */
struct asicmon_stock *asicmon_stock_new(struct asicmon_device *adev);
void asicmon_stock_attach(struct asicmon_stock *stock);
void asicmon_stock_detach(struct asicmon_stock *stock);
void asicmon_stock_sync(struct asicmon_stock *stock);
void asicmon_stock_sync_memory(struct asicmon_stock *stock);

/* These need it. */
bool asicmon_stock_any_relative(struct asicmon_stock *stock,
				bool (*test)(struct asicmon_stock *relative));
void asicmon_stock_review(struct asicmon_stock *stock);
void asicmon_stock_review_tile(struct asicmon_stock *stock, u32 tile);
void asicmon_stock_take(struct asicmon_stock *stock, u32 tile, struct asicmon_part *part);
void asicmon_stock_return(struct asicmon_stock *stock, u32 tile);

#endif
