// SPDX-License-Identifier: GPL-2.0-only
/* The handshake with the agent, whose eBPF program guards devices with unmodified drivers. */
#include "device.h"
#include "gate.h"
#include "ioctl.h"
#include "lease.h"
#include "ledger.h"
#include "stock.h"

/* Such a device has one tile. */
static struct asicmon_part *holder_of(struct asicmon_stock *stock)
{
	return stock->slots[0].part;
}

static int set_gate(struct asicmon_client *client, struct asicmon_device *adev, u32 flags)
{
	struct asicmon_stock *stock = adev->stock;
	bool on = flags & ASICMON_GATE_ON;

	if (stock->gatekeeper && stock->gatekeeper != client)
		return -EBUSY;
	WRITE_ONCE(client->has_duties, true);
	stock->gatekeeper = on ? client : NULL;
	stock->occupied = flags & ASICMON_GATE_OCCUPIED;
	/* The device's own flag follows, but no lease may be granted at the old level. */
	stock->flags = (stock->flags & ~ASICMON_DEVICE_GATED) | (on ? ASICMON_DEVICE_GATED : 0);
	if (!on && holder_of(stock))
		asicmon_lease_ungate(holder_of(stock));
	asicmon_stock_review(stock);
	return 0;
}

int asicmon_gate_set(struct asicmon_client *client, const struct asicmon_gate_set *args)
{
	struct asicmon_device *adev;
	int err = -EINVAL;

	if (args->flags & ~(ASICMON_GATE_ON | ASICMON_GATE_OCCUPIED))
		return -EOPNOTSUPP;
	if (args->flags == ASICMON_GATE_OCCUPIED)
		return -EINVAL;
	adev = asicmon_device_acquire(args->handle);
	if (!adev)
		return -ENODEV;

	if (!(adev->info.flags & ASICMON_DEVICE_COOPERATING)) {
		asicmon_ledger_lock();
		err = set_gate(client, adev, args->flags);
		asicmon_ledger_unlock();
	}
	if (!err)
		asicmon_device_set_flags(adev, ASICMON_DEVICE_GATED,
					 args->flags ? ASICMON_DEVICE_GATED : 0);
	asicmon_device_release(adev);
	return err;
}

/* @client is closing. */
void asicmon_gate_resign(struct asicmon_client *client, struct asicmon_device *adev)
{
	struct asicmon_stock *stock = adev->stock;
	struct asicmon_part *part;

	asicmon_ledger_lock();
	if (stock->gatekeeper == client) {
		stock->gatekeeper = NULL;
		part = holder_of(stock);
		if (part && part->gated && part->lease->awaits_gate)
			asicmon_lease_abort(part->lease, ASICMON_REFUSAL_NO_GATEKEEPER);
		asicmon_stock_review(stock);
	}
	asicmon_ledger_unlock();
}

/* The gatekeeper opened nothing, so there is nothing to drain. */
static void refuse(struct asicmon_lease *lease, enum asicmon_refusal refusal)
{
	for (u32 i = 0; i < lease->part_count; i++) {
		lease->parts[i].gated = false;
		if (refusal == ASICMON_REFUSAL_OCCUPIED && lease->parts[i].stock->occupied)
			lease->place_again = true;
	}
	asicmon_lease_abort(lease, refusal);
}

static bool has_gated_tile(const struct asicmon_lease *lease)
{
	for (u32 i = 0; i < lease->part_count; i++)
		if (lease->parts[i].gated)
			return true;
	return false;
}

static int answer(struct asicmon_lease *lease, const struct asicmon_gate_answer *args)
{
	if (lease->state != args->state)
		return -ESTALE;
	if (!has_gated_tile(lease))
		return -EINVAL;

	if (lease->state == ASICMON_LEASE_DRAINING) {
		asicmon_lease_drained(lease);
	} else if (!lease->awaits_gate) {
		/* It was answered, and its caller has yet to wake and make it active. */
		return args->refusal ? -ESTALE : 0;
	} else if (args->refusal) {
		refuse(lease, args->refusal);
	} else {
		WRITE_ONCE(lease->awaits_gate, false);
		wake_up_all(&lease->wait);
	}
	return 0;
}

static bool is_valid(const struct asicmon_gate_answer *args)
{
	if (args->state == ASICMON_LEASE_DRAINING)
		return !args->refusal;
	return args->state == ASICMON_LEASE_PENDING &&
	       (!args->refusal || args->refusal == ASICMON_REFUSAL_OCCUPIED ||
		args->refusal == ASICMON_REFUSAL_SHARED_CGROUP ||
		args->refusal == ASICMON_REFUSAL_GATE_FAILED);
}

int asicmon_gate_answer(const struct asicmon_gate_answer *args)
{
	struct asicmon_lease *lease;
	int err;

	if (args->flags)
		return -EOPNOTSUPP;
	if (!is_valid(args))
		return -EINVAL;
	asicmon_ledger_lock();
	lease = asicmon_ledger_find(args->id);
	err = lease ? answer(lease, args) : -ENOENT;
	asicmon_ledger_unlock();
	return err;
}
