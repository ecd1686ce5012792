// SPDX-License-Identifier: GPL-2.0-only
/*
 * A request's way to an active lease. Those that wait are served in order: each
 * reserves all that it could use, so a later one passes it only with tiles that
 * are of no use to it. One that waits for its quota, or for a repair, might wait
 * for ever, and reserves nothing.
 */
#include <linux/sched/signal.h>

#include "device.h"
#include "lease.h"
#include "ledger.h"
#include "place.h"
#include "queue.h"
#include "quota.h"
#include "scrub.h"

/* How long a request that would not wait still does, for tiles that are nearly free. */
#define GRACE		(5 * HZ)
#define GATE_TIMEOUT	(10 * HZ)
/* Each new attempt follows the gatekeeper's finding that one more device is occupied. */
#define MAX_ATTEMPTS	64

static LIST_HEAD(waiters);

static int grant_picks(struct asicmon_request *request, struct asicmon_picks *picks)
{
	if (picks->tiles > ASICMON_MAX_LEASE_TILES) {
		request->hopeless = true;
		return -EINVAL;
	}
	return asicmon_quota_check(request, picks->tiles) ?:
	       asicmon_lease_grant(request->lease, picks);
}

static int try_grant(struct asicmon_request *request)
{
	struct asicmon_picks picks;
	int err;

	request->refusal = ASICMON_REFUSAL_NONE;
	request->nearly_free = false;
	if (asicmon_place(request, &picks)) {
		err = grant_picks(request, &picks);
		asicmon_place_forget(&picks);
		return err;
	}

	err = asicmon_place_explain(request);
	if (request->hopeless)
		return err;
	/* A quota is the better reason, as it would remain. */
	return asicmon_quota_check(request, asicmon_place_least_tiles(request)) ?: err;
}

static bool keeps_waiting(const struct asicmon_request *request)
{
	return request->refusal && !request->hopeless && (request->timeout || request->nearly_free);
}

static bool awaits_holders(const struct asicmon_request *request)
{
	return request->refusal == ASICMON_REFUSAL_HELD ||
	       request->refusal == ASICMON_REFUSAL_QUEUED ||
	       request->refusal == ASICMON_REFUSAL_OCCUPIED;
}

/* Runs, under the ledger's lock, after anything that may have changed what is free. */
void asicmon_queue_serve(void)
{
	struct asicmon_request *request, *next;

	asicmon_place_unreserve_all();
	list_for_each_entry_safe(request, next, &waiters, node) {
		if (request->lease->state == ASICMON_LEASE_WAITING)
			request->error = try_grant(request);

		if (request->lease->state != ASICMON_LEASE_WAITING || !keeps_waiting(request)) {
			list_del_init(&request->node);
			wake_up_all(&request->lease->wait);
		} else if (awaits_holders(request)) {
			asicmon_place_reserve(request);
		}
		cond_resched();
	}
}

/* Drops the ledger's lock meanwhile. */
static int wait_in_line(struct asicmon_request *request)
{
	long left;

	if (request->flags & ASICMON_LEASE_MAINTENANCE)
		list_add(&request->node, &waiters);
	else
		list_add_tail(&request->node, &waiters);
	asicmon_ledger_announce(request->lease);
	asicmon_ledger_stir();

	asicmon_ledger_unlock();
	left = wait_event_interruptible_timeout(request->lease->wait,
						list_empty_careful(&request->node),
						request->timeout ?: GRACE);
	asicmon_ledger_lock();
	if (list_empty(&request->node))
		return request->error;

	list_del(&request->node);
	asicmon_ledger_stir();
	if (left < 0)
		return -ERESTARTNOHAND;
	return request->timeout ? -ETIMEDOUT : request->error;
}

static bool revoke_all(struct asicmon_stock *stock)
{
	for (u32 tile = 0; tile < stock->tile_count; tile++)
		if (stock->slots[tile].part)
			asicmon_lease_end(stock->slots[tile].part->lease, ASICMON_END_REVOKED);
	return false;
}

static void clear_the_way(const struct asicmon_choice *choice)
{
	struct asicmon_stock *stock = choice->adev->stock;
	unsigned long tile;

	for_each_set_bit(tile, choice->tiles, stock->tile_count)
		if (stock->slots[tile].part)
			asicmon_lease_end(stock->slots[tile].part->lease, ASICMON_END_REVOKED);
	asicmon_stock_any_relative(stock, revoke_all);
}

static int get_tiles(struct asicmon_request *request)
{
	int err = asicmon_lease_enter(request);

	if (err)
		return err;
	for (u32 i = 0; request->flags & ASICMON_LEASE_FORCE && i < request->choice_count; i++)
		clear_the_way(&request->choices[i]);

	request->error = try_grant(request);
	return keeps_waiting(request) ? wait_in_line(request) : request->error;
}

/* Drops the ledger's lock while the driver works, and so may find the lease over. */
static int start_tiles(struct asicmon_lease *lease)
{
	for (u32 i = 0; i < lease->part_count && lease->state == ASICMON_LEASE_PENDING; i++) {
		struct asicmon_part *part = &lease->parts[i];
		struct asicmon_stock *stock = part->stock;
		int err;

		if (!asicmon_scrub_has_start(stock) || lease->flags & ASICMON_LEASE_MAINTENANCE)
			continue;
		kref_get(&stock->adev->ref);
		asicmon_ledger_unlock();
		err = asicmon_scrub_start_tile(stock, part);
		asicmon_device_put(stock->adev);
		asicmon_ledger_lock();
		if (err)
			return asicmon_lease_abort(lease, ASICMON_REFUSAL_START_FAILED);
	}
	return 0;
}

static bool gate_has_answered(struct asicmon_lease *lease)
{
	return !READ_ONCE(lease->awaits_gate) || READ_ONCE(lease->state) != ASICMON_LEASE_PENDING;
}

/* Drops the ledger's lock meanwhile. */
static int wait_for_gate(struct asicmon_lease *lease)
{
	long left;

	if (gate_has_answered(lease))
		return 0;
	asicmon_ledger_unlock();
	left = wait_event_interruptible_timeout(lease->wait, gate_has_answered(lease),
						GATE_TIMEOUT);
	asicmon_ledger_lock();
	if (gate_has_answered(lease))
		return 0;
	return left ? -ERESTARTNOHAND : asicmon_lease_abort(lease, ASICMON_REFUSAL_GATE_FAILED);
}

static int attempt(struct asicmon_request *request)
{
	struct asicmon_lease *lease = request->lease;
	int err;

	asicmon_ledger_lock();
	err = get_tiles(request) ?: start_tiles(lease) ?: wait_for_gate(lease);
	if (lease->refusal)
		err = asicmon_request_refuse(request, lease->refusal, 0);
	if (err)
		asicmon_lease_end(lease, ASICMON_END_RELEASED);
	else
		asicmon_lease_activate(lease);
	asicmon_ledger_unlock();
	return err;
}

/* Returns an active lease that has the caller as its one holder, or an ERR_PTR(). */
struct asicmon_lease *asicmon_queue_obtain(struct asicmon_request *request)
{
	bool again = true;
	int err = 0;

	for (int i = 0; again && i < MAX_ATTEMPTS; i++) {
		unsigned long start = jiffies;

		request->lease = asicmon_lease_new(request);
		if (!request->lease)
			return ERR_PTR(-ENOMEM);
		err = attempt(request);
		if (!err)
			return request->lease;

		again = request->lease->place_again;
		asicmon_lease_close(request->lease);
		if (request->timeout && request->timeout != MAX_SCHEDULE_TIMEOUT)
			request->timeout = max_t(long, request->timeout - (jiffies - start), 1);
	}
	return ERR_PTR(err);
}
