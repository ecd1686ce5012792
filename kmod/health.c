// SPDX-License-Identifier: GPL-2.0-only
/* The agent's verdicts, and the resets and tests that it asks for. */
#include "compat.h"
#include "device.h"
#include "health.h"
#include "ioctl.h"
#include "lease.h"
#include "ledger.h"
#include "log.h"
#include "queue.h"
#include "request.h"
#include "scrub.h"

static void judge(struct asicmon_device *adev, const struct asicmon_device_verdict *args,
		  const unsigned long *withdrawn)
{
	struct asicmon_stock *stock = adev->stock;
	u32 flags = args->flags & ASICMON_VERDICT_WITHDRAWN ? ASICMON_DEVICE_WITHDRAWN : 0;

	/* In one step, so that no waiter is given what is withdrawn both before and after. */
	asicmon_ledger_lock();
	bitmap_copy(stock->withdrawn, withdrawn, ASICMON_MAX_TILES);
	stock->flags &= ~(ASICMON_DEVICE_WITHDRAWN | ASICMON_DEVICE_UNVERIFIED);
	stock->flags |= flags;
	asicmon_stock_review(stock);
	asicmon_ledger_unlock();

	adev->verdict = args->health;
	asicmon_device_set_flags(adev, ASICMON_DEVICE_WITHDRAWN | ASICMON_DEVICE_UNVERIFIED, flags);
}

int asicmon_health_judge(struct asicmon_client *client, const struct asicmon_device_verdict *args)
{
	struct asicmon_device *adev;
	DECLARE_TILES(withdrawn);
	int err = -EINVAL;

	if (args->flags & ~ASICMON_VERDICT_WITHDRAWN || args->reserved)
		return -EOPNOTSUPP;
	if (args->health > ASICMON_HEALTH_FAILED)
		return -EINVAL;
	bitmap_from_arr64(withdrawn, args->withdrawn_tiles, ASICMON_MAX_TILES);
	adev = asicmon_device_acquire(args->handle);
	if (!adev)
		return -ENODEV;

	if (find_next_bit(withdrawn, ASICMON_MAX_TILES, adev->tile_count) == ASICMON_MAX_TILES) {
		WRITE_ONCE(client->has_duties, true);
		adev->judge = client;
		judge(adev, args, withdrawn);
		err = 0;
	}
	asicmon_device_release(adev);
	return err;
}

/* @client is closing. */
void asicmon_health_resign(struct asicmon_client *client, struct asicmon_device *adev)
{
	if (adev->judge != client)
		return;
	adev->judge = NULL;
	adev->verdict = ASICMON_HEALTH_UNKNOWN;
	asicmon_device_set_flags(adev, 0, 0);
}

static int reset_tile(struct asicmon_stock *stock, const struct asicmon_part *part)
{
	int err;

	if (!asicmon_scrub_lock_tile(stock, part))
		return -ECANCELED;
	err = stock->ops->reset(stock->priv, part->info.tile);
	if (!err) {
		clear_bit(part->info.tile, stock->hung);
		clear_bit(part->info.tile, stock->failed);
	}
	asicmon_scrub_unlock_tile(stock, part);
	return err;
}

/* A maintenance lease has all its tiles or none, so one stands for all. */
static int reset_all_tiles(struct asicmon_stock *stock, const struct asicmon_part *first)
{
	int err = -ECANCELED;

	down_write(&stock->ops_rwsem);
	if (READ_ONCE(stock->slots[0].part) == first)
		err = stock->ops->reset(stock->priv, ASICMON_ALL_TILES);
	for (u32 tile = 0; !err && tile < stock->tile_count; tile++) {
		clear_bit(tile, stock->hung);
		clear_bit(tile, stock->failed);
	}
	if (!err)
		WRITE_ONCE(stock->reported_failure, false);
	up_write(&stock->ops_rwsem);
	return err;
}

static int run_reset(struct asicmon_device *adev, struct asicmon_lease *lease,
		     struct asicmon_device_service *args)
{
	int err = args->tile == ASICMON_ALL_TILES ? reset_all_tiles(adev->stock, lease->parts) :
						    reset_tile(adev->stock, lease->parts);

	asicmon_log(INFO, "reset of %s %s\n", adev->info.id, err ? "failed" : "done");
	mutex_lock(&adev->lock);
	if (!adev->dead)
		asicmon_device_set_failed(adev, ASICMON_FAILURE_PROVIDER,
					  READ_ONCE(adev->stock->reported_failure));
	mutex_unlock(&adev->lock);
	return err;
}

static int run_tests(struct asicmon_device *adev, struct asicmon_lease *lease,
		     struct asicmon_device_service *args)
{
	struct asicmon_stock *stock = adev->stock;
	int ret = 0;

	for (u32 i = 0; !ret && i < lease->part_count; i++) {
		const struct asicmon_part *part = &lease->parts[i];

		if (fatal_signal_pending(current) || !asicmon_scrub_lock_tile(stock, part))
			return -ECANCELED;
		ret = stock->ops->test_tile(stock->priv, part->info.tile);
		asicmon_scrub_unlock_tile(stock, part);
		if (ret > 0) {
			args->out_failed = ret;
			args->out_tile = part->info.tile;
		}
	}
	return min(ret, 0);
}

static struct asicmon_lease *take_for_service(struct asicmon_device *adev, const char *label,
					      const struct asicmon_device_service *args)
{
	bool whole = args->tile == ASICMON_ALL_TILES;
	struct asicmon_choice choice = { .adev = adev };
	struct asicmon_request request = {
		.flags = ASICMON_LEASE_MAINTENANCE,
		.count = whole ? adev->tile_count : 1,
		.kind = "",
		.job = label,
		.choices = &choice,
		.choice_count = 1,
		.wants_all = true,
	};
	struct asicmon_lease *lease;

	if (args->flags & ASICMON_SERVICE_FORCE)
		request.flags |= ASICMON_LEASE_FORCE;
	bitmap_set(choice.tiles, whole ? 0 : args->tile, request.count);
	asicmon_owner_init_current(&request.owner);
	lease = asicmon_queue_obtain(&request);
	asicmon_owner_fini(&request.owner);
	return lease;
}

/* Returns the device with a reference and no lock, if its driver can do what is asked. */
static struct asicmon_device *find_serviceable(const struct asicmon_device_service *args,
					       bool resetting)
{
	const struct asicmon_provider_ops *ops;
	struct asicmon_device *adev;
	int err = 0;

	if (args->flags & ~ASICMON_SERVICE_FORCE || args->reserved)
		return ERR_PTR(-EOPNOTSUPP);
	adev = asicmon_device_acquire(args->handle);
	if (!adev)
		return ERR_PTR(-ENODEV);

	ops = adev->stock->ops;
	if (args->tile < ASICMON_ALL_TILES || args->tile >= (int)adev->tile_count)
		err = -EINVAL;
	else if (!ops || (resetting ? !ops->reset : !ops->test_tile))
		err = -EOPNOTSUPP;
	else
		kref_get(&adev->ref);
	asicmon_device_release(adev);
	return err ? ERR_PTR(err) : adev;
}

static int service(struct asicmon_device_service *args, bool resetting)
{
	struct asicmon_device *adev = find_serviceable(args, resetting);
	struct asicmon_lease *lease;
	int err;

	if (IS_ERR(adev))
		return PTR_ERR(adev);
	lease = take_for_service(adev, resetting ? "reset" : "self-test", args);
	if (IS_ERR(lease)) {
		err = PTR_ERR(lease);
	} else {
		err = resetting ? run_reset(adev, lease, args) : run_tests(adev, lease, args);
		asicmon_lease_close(lease);
	}
	if (err && !READ_ONCE(adev->stock->status))
		err = -ENODEV;
	asicmon_device_put(adev);
	return err;
}

int asicmon_health_reset(struct asicmon_device_service *args)
{
	return service(args, true);
}

int asicmon_health_test(struct asicmon_device_service *args)
{
	args->out_failed = 0;
	args->out_tile = 0;
	return service(args, false);
}
