// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asks a driver to start a tile for its holder, and to stop and scrub it after.
 *
 * An operation for a holder runs under the tile's locks, and only if that holder
 * still has the tile. The scrub is queued after the tile is taken away and needs
 * the same locks. So it always comes last, and waiting for the scrubs of a
 * device that has no holders left also waits out every other operation.
 */
#include "device.h"
#include "lease.h"
#include "ledger.h"
#include "log.h"
#include "scrub.h"

static struct workqueue_struct *scrubbers;

static void lock_slot(struct asicmon_slot *slot)
{
	down_read(&slot->stock->ops_rwsem);
	mutex_lock(&slot->ops_lock);
}

static void unlock_slot(struct asicmon_slot *slot)
{
	mutex_unlock(&slot->ops_lock);
	up_read(&slot->stock->ops_rwsem);
}

/* False, with nothing locked, if @part has lost its tile. Needs a reference to the device. */
bool asicmon_scrub_lock_tile(struct asicmon_stock *stock, const struct asicmon_part *part)
{
	struct asicmon_slot *slot = &stock->slots[part->info.tile];

	lock_slot(slot);
	if (READ_ONCE(slot->part) == part)
		return true;
	unlock_slot(slot);
	return false;
}

void asicmon_scrub_unlock_tile(struct asicmon_stock *stock, const struct asicmon_part *part)
{
	unlock_slot(&stock->slots[part->info.tile]);
}

/* A hung tile is expected to fail, and is out of service already. */
static void condemn(struct asicmon_stock *stock, u32 tile, const char *verb, int err)
{
	asicmon_log(WARNING, "cannot %s %s/%u: %pe\n", verb, stock->adev->info.id, tile,
		    ERR_PTR(err));
	if (!test_bit(tile, stock->hung))
		set_bit(tile, stock->failed);
}

int asicmon_scrub_start_tile(struct asicmon_stock *stock, const struct asicmon_part *part)
{
	int err;

	if (!asicmon_scrub_lock_tile(stock, part))
		return -ENODEV;
	err = stock->ops->start_tile(stock->priv, part->info.tile);
	if (err && err != -ENOMEM)
		condemn(stock, part->info.tile, "start", err);
	asicmon_scrub_unlock_tile(stock, part);
	return err;
}

static void clean(struct asicmon_slot *slot)
{
	struct asicmon_stock *stock = slot->stock;
	const struct asicmon_provider_ops *ops = stock->ops;
	u32 tile = asicmon_slot_index(slot);
	int err;

	lock_slot(slot);
	err = ops->stop_tile ? ops->stop_tile(stock->priv, tile) : 0;
	if (err) {
		condemn(stock, tile, "stop", err);
	} else if (ops->scrub_tile) {
		err = ops->scrub_tile(stock->priv, tile);
		if (err)
			condemn(stock, tile, "scrub", err);
	}
	unlock_slot(slot);
}

/* For a device that is not yet listed: nobody knows what its tiles hold. */
void asicmon_scrub_all(struct asicmon_stock *stock)
{
	for (u32 tile = 0; tile < stock->tile_count; tile++)
		clean(&stock->slots[tile]);
}

void asicmon_scrub_work(struct work_struct *work)
{
	struct asicmon_slot *slot = container_of(work, struct asicmon_slot, scrub);
	struct asicmon_lease *previous;

	clean(slot);

	asicmon_ledger_lock();
	previous = slot->previous;
	slot->previous = NULL;
	__clear_bit(asicmon_slot_index(slot), slot->stock->dirty);
	asicmon_stock_review_tile(slot->stock, asicmon_slot_index(slot));
	WRITE_ONCE(previous->tiles_dirty, previous->tiles_dirty - 1);
	asicmon_ledger_unlock();

	wake_up_all(&previous->wait);
	asicmon_lease_put(previous);
}

void asicmon_scrub_queue(struct asicmon_slot *slot, struct asicmon_lease *previous)
{
	asicmon_ledger_assert_held();
	kref_get(&previous->ref);
	WRITE_ONCE(previous->tiles_dirty, previous->tiles_dirty + 1);
	slot->previous = previous;
	queue_work(scrubbers, &slot->scrub);
}

/* For a device that has left the ledger. No operation on a tile runs after this. */
void asicmon_scrub_flush(struct asicmon_stock *stock)
{
	for (u32 tile = 0; tile < stock->tile_count; tile++) {
		flush_work(&stock->slots[tile].scrub);
		/* A driver with nothing to stop or scrub has no work to wait for. */
		lock_slot(&stock->slots[tile]);
		unlock_slot(&stock->slots[tile]);
	}
}

int __init asicmon_scrub_init(void)
{
	scrubbers = alloc_workqueue("asicmon_scrub", WQ_UNBOUND, 0);
	return scrubbers ? 0 : -ENOMEM;
}

void asicmon_scrub_exit(void)
{
	destroy_workqueue(scrubbers);
}
