// SPDX-License-Identifier: GPL-2.0-only
/* A lease's life: waiting, pending, active, draining and ended. */
#include <linux/cgroup.h>
#include <linux/ktime.h>
#include <linux/slab.h>

#include "device.h"
#include "lease.h"
#include "ledger.h"
#include "log.h"
#include "place.h"
#include "quota.h"
#include "tile.h"
#include "window.h"

/* How long the last holder waits for its tiles to be free again. */
#define SETTLE_TIMEOUT HZ

struct asicmon_lease *asicmon_lease_new(const struct asicmon_request *request)
{
	struct asicmon_lease *lease = kzalloc(sizeof(*lease), GFP_KERNEL_ACCOUNT);

	if (!lease)
		return NULL;
	lease->inode = asicmon_window_new_inode();
	if (IS_ERR(lease->inode)) {
		kfree(lease);
		return NULL;
	}
	kref_init(&lease->ref);
	init_rwsem(&lease->map_lock);
	init_waitqueue_head(&lease->wait);
	lease->holders = 1;
	lease->state = ASICMON_LEASE_WAITING;
	lease->flags = request->flags & (ASICMON_LEASE_DEVICES | ASICMON_LEASE_MAINTENANCE);
	lease->count = request->count;

	lease->owner = request->owner;
	cgroup_get(lease->owner.cgroup);
	lease->cgroup_id = cgroup_id(lease->owner.cgroup);
	cgroup_path(lease->owner.cgroup, lease->cgroup, sizeof(lease->cgroup));
	lease->pid = get_pid(task_tgid(current));
	strscpy(lease->job, request->job, sizeof(lease->job));
	return lease;
}

static void free_lease(struct kref *ref)
{
	struct asicmon_lease *lease = container_of(ref, struct asicmon_lease, ref);

	asicmon_owner_fini(&lease->owner);
	put_pid(lease->pid);
	kvfree(lease->parts);
	kfree(lease);
}

void asicmon_lease_put(struct asicmon_lease *lease)
{
	kref_put(&lease->ref, free_lease);
}

int asicmon_lease_enter(struct asicmon_request *request)
{
	int err = asicmon_quota_add_lease(request);

	if (err)
		return err;
	err = asicmon_ledger_add(request->lease);
	if (err)
		asicmon_quota_remove_lease(request->lease);
	return err;
}

static void set_state(struct asicmon_lease *lease, enum asicmon_lease_state state)
{
	WRITE_ONCE(lease->state, state);
	/* A request that is refused at once is no news. */
	if (lease->announced || state != ASICMON_LEASE_ENDED)
		asicmon_ledger_announce(lease);
	wake_up_all(&lease->wait);
}

static void add_part(struct asicmon_lease *lease, struct asicmon_stock *stock, u32 tile)
{
	struct asicmon_part *part = &lease->parts[lease->part_count];
	struct asicmon_lease_tile *info = &part->info;

	part->lease = lease;
	part->stock = stock;
	info->handle = stock->adev->info.handle;
	strscpy(info->id, stock->adev->info.id, sizeof(info->id));
	info->tile = tile;
	info->flags = stock->adev->tiles ? ASICMON_HELD_MEASURED : 0;
	info->level = asicmon_stock_level(stock);
	info->window_size = stock->window_size;
	if (lease->part_count++)
		info->window_offset = part[-1].info.window_offset + part[-1].info.window_size;

	/* Maintenance neither starts a tile nor opens a gate. */
	if (lease->flags & ASICMON_LEASE_MAINTENANCE)
		info->window_size = 0;
	else
		part->gated = info->level == ASICMON_LEVEL_GATED;
	lease->awaits_gate |= part->gated;
	lease->level = min_not_zero(lease->level, info->level);
	asicmon_stock_take(stock, tile, part);
}

int asicmon_lease_grant(struct asicmon_lease *lease, const struct asicmon_picks *picks)
{
	struct asicmon_stock *stock;
	unsigned long tile;

	/* Whoever frees a tile may be here on a waiter's behalf, so this is not charged. */
	lease->parts = kvcalloc(picks->tiles, sizeof(*lease->parts), GFP_KERNEL);
	if (!lease->parts)
		return -ENOMEM;
	list_for_each_entry(stock, &picks->stocks, pick)
		for_each_set_bit(tile, stock->picked, stock->tile_count)
			add_part(lease, stock, tile);
	lease->tiles_held = lease->part_count;
	asicmon_quota_charge(lease, lease->part_count);
	set_state(lease, ASICMON_LEASE_PENDING);
	return 0;
}

static struct asicmon_use read_counters(const struct asicmon_part *part, u64 now)
{
	const struct asicmon_stock *stock = part->stock;
	u64 total_ns[ASICMON_ACTIVITY_COUNT] = {};

	if (stock->adev->tiles)
		asicmon_tile_read(&stock->adev->tiles[part->info.tile], now, total_ns);
	return (struct asicmon_use) {
		.held_ns = now,
		.busy_ns = total_ns[ASICMON_ACTIVITY_EXEC],
		.tile_errors = atomic64_read(&stock->slots[part->info.tile].faults),
		.device_errors = atomic64_read(&stock->device_faults) +
				 atomic64_read(&stock->link_errors),
	};
}

struct asicmon_use asicmon_lease_use(const struct asicmon_part *part, u64 now)
{
	struct asicmon_use use;

	if (!part->counting)
		return part->use;
	use = read_counters(part, now);
	use.held_ns -= part->use.held_ns;
	/* A tile's own clock may have been read a moment after @now. */
	use.busy_ns = min(use.busy_ns - part->use.busy_ns, use.held_ns);
	use.tile_errors -= part->use.tile_errors;
	use.device_errors -= part->use.device_errors;
	return use;
}

void asicmon_lease_activate(struct asicmon_lease *lease)
{
	lease->start_ns = ktime_get_ns();
	lease->start_realtime_ns = ktime_get_real_ns();
	for (u32 i = 0; i < lease->part_count; i++) {
		struct asicmon_part *part = &lease->parts[i];

		part->use = read_counters(part, lease->start_ns);
		part->counting = true;
		/* No file exists yet, so nobody is looking. */
		part->mappable = part->info.window_size;
	}
	set_state(lease, ASICMON_LEASE_ACTIVE);
	asicmon_log(DEBUG, "lease %llu: %u tiles for uid %u\n", lease->id, lease->part_count,
		    __kuid_val(lease->owner.uid));
}

static void stop_using(struct asicmon_part *part, u64 now)
{
	asicmon_window_revoke(part);
	part->use = asicmon_lease_use(part, now);
	part->counting = false;
}

static void give_back(struct asicmon_part *part)
{
	asicmon_stock_return(part->stock, part->info.tile);
	part->stock = NULL;
	part->lease->tiles_held--;
	asicmon_quota_charge(part->lease, -1);
}

/* May free the lease. */
static void finish_if_empty(struct asicmon_lease *lease)
{
	if (lease->tiles_held)
		return;
	set_state(lease, ASICMON_LEASE_ENDED);
	asicmon_log(DEBUG, "lease %llu: ended\n", lease->id);
	asicmon_owner_fini(&lease->owner);
	asicmon_quota_forget_owner(lease->owner.uid);
	if (lease->id)
		asicmon_ledger_remove(lease);
}

/* A lease that is not over has a holder, so this does not free it. */
void asicmon_lease_end(struct asicmon_lease *lease, enum asicmon_end end)
{
	u64 now = ktime_get_ns();

	asicmon_ledger_assert_held();
	if (asicmon_lease_is_over(lease))
		return;
	lease->end = end;
	if (lease->start_ns)
		lease->end_ns = now;
	else if (end == ASICMON_END_REVOKED)
		lease->refusal = ASICMON_REFUSAL_REVOKED;

	for (u32 i = 0; i < lease->part_count; i++) {
		struct asicmon_part *part = &lease->parts[i];

		if (!part->stock)
			continue;
		stop_using(part, now);
		if (part->gated)
			__set_bit(part->info.tile, part->stock->draining);
		else
			give_back(part);
	}
	if (lease->announced)
		asicmon_ledger_stir();
	if (lease->tiles_held)
		set_state(lease, ASICMON_LEASE_DRAINING);
	finish_if_empty(lease);
}

/* Ends a lease that is not yet active, for a reason that its caller is given. */
int asicmon_lease_abort(struct asicmon_lease *lease, enum asicmon_refusal refusal)
{
	if (!asicmon_lease_is_over(lease))
		lease->refusal = refusal;
	asicmon_lease_end(lease, ASICMON_END_RELEASED);
	return -EIO;
}

/* May free the lease. */
void asicmon_lease_drained(struct asicmon_lease *lease)
{
	for (u32 i = 0; i < lease->part_count; i++)
		if (lease->parts[i].stock)
			give_back(&lease->parts[i]);
	finish_if_empty(lease);
}

/* The part's device is no longer gated. May free the lease. */
void asicmon_lease_ungate(struct asicmon_part *part)
{
	struct asicmon_lease *lease = part->lease;

	if (!part->gated)
		return;
	part->gated = false;
	if (lease->state == ASICMON_LEASE_PENDING) {
		asicmon_lease_abort(lease, ASICMON_REFUSAL_GATE_FAILED);
	} else if (lease->state == ASICMON_LEASE_DRAINING) {
		give_back(part);
		finish_if_empty(lease);
	} else {
		part->info.level = ASICMON_LEVEL_ADVISORY;
		lease->level = ASICMON_LEVEL_ADVISORY;
		asicmon_lease_tell(lease);
	}
}

void asicmon_lease_tell(struct asicmon_lease *lease)
{
	WRITE_ONCE(lease->news, lease->news + 1);
	wake_up_all(&lease->wait);
}

/* Takes one tile out of its lease, and ends a lease that cannot go on. May free the lease. */
void asicmon_lease_lose(struct asicmon_part *part, enum asicmon_end why)
{
	struct asicmon_lease *lease = part->lease;

	part->info.flags |= ASICMON_HELD_LOST;
	if (why == ASICMON_END_REMOVED)
		part->info.flags |= ASICMON_HELD_REMOVED;
	part->gated = false;
	asicmon_lease_tell(lease);

	if (lease->state == ASICMON_LEASE_PENDING) {
		asicmon_lease_abort(lease, ASICMON_REFUSAL_START_FAILED);
	} else if (lease->state == ASICMON_LEASE_ACTIVE && lease->tiles_held == 1) {
		asicmon_lease_end(lease, why);
	} else {
		stop_using(part, ktime_get_ns());
		give_back(part);
		finish_if_empty(lease);
	}
}

/* Only a revocable tile can really be taken from its holder; of others it is told. */
void asicmon_lease_review(struct asicmon_part *part, bool faulted, bool withdrawn)
{
	struct asicmon_lease *lease = part->lease;
	u32 flags = part->info.flags & ~(ASICMON_HELD_FAULTED | ASICMON_HELD_WITHDRAWN);

	flags |= (faulted ? ASICMON_HELD_FAULTED : 0) | (withdrawn ? ASICMON_HELD_WITHDRAWN : 0);
	if (flags == part->info.flags || asicmon_lease_is_over(lease) ||
	    lease->flags & ASICMON_LEASE_MAINTENANCE)
		return;

	part->info.flags = flags;
	if (faulted && (part->info.level == ASICMON_LEVEL_REVOCABLE || !lease->start_ns))
		asicmon_lease_lose(part, ASICMON_END_FAULT);
	else
		asicmon_lease_tell(lease);
}

/* Waits a little, so that a job's successor usually finds its tiles free. */
void asicmon_lease_settle(struct asicmon_lease *lease)
{
	wait_event_timeout(lease->wait, READ_ONCE(lease->state) == ASICMON_LEASE_ENDED &&
			   !READ_ONCE(lease->tiles_dirty), SETTLE_TIMEOUT);
}

/* Drops a holder and its reference. The last one ends the lease. */
void asicmon_lease_close(struct asicmon_lease *lease)
{
	bool last;

	asicmon_ledger_lock();
	last = !--lease->holders;
	if (last) {
		asicmon_lease_end(lease, ASICMON_END_RELEASED);
		if (lease->id)
			asicmon_quota_remove_lease(lease);
	}
	asicmon_ledger_unlock();

	if (last) {
		iput(lease->inode);
		asicmon_lease_settle(lease);
	}
	asicmon_lease_put(lease);
}
