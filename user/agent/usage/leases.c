// SPDX-License-Identifier: MIT
/* The module accounts a lease's time. Energy, memory and an unmodified device's load are ours. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "usage.h"

static struct account *account_of(struct usage *usage, const struct asicmon_lease_info *lease)
{
	const struct account_holder holder = {
		.lease = (int64_t)lease->id,
		.uid = lease->flags & ASICMON_LEASE_HIDDEN ? -1 : (int64_t)lease->uid,
		.job = lease->job,
		.cgroup = lease->cgroup,
		.command = "",
	};
	char key[ACCOUNT_KEY_SIZE];

	snprintf(key, sizeof(key), "lease %016llx %" PRIu64, usage->ledger_totals.out_epoch,
		 lease->id);
	return book_account(&usage->book, key, &holder);
}

static bool is_charged(const struct asicmon_lease_info *lease)
{
	return lease->start_realtime_ns && !(lease->flags & ASICMON_LEASE_MAINTENANCE);
}

static void charge(struct account *account, const struct asicmon_lease_info *lease,
		   const struct amounts *amounts)
{
	int64_t start_ns = (int64_t)lease->start_realtime_ns;

	account_charge(account, account->cursor.until_ns ?: start_ns,
		       start_ns + (int64_t)lease->duration_ns, amounts);
}

static int64_t advance(int64_t *charged, uint64_t total)
{
	int64_t more = MAX((int64_t)total - *charged, 0);

	*charged += more;
	return more;
}

bool usage_settle_lease(struct usage *usage, const struct asicmon_lease_info *lease)
{
	struct amounts amounts = { .peak_memory = -1 };
	uint64_t measured_ns = 0;
	struct account *account;

	if (!is_charged(lease))
		return true;
	account = account_of(usage, lease);
	if (!account)
		return false;
	for (const struct asicmon_lease_tile *const *tile = lease->tiles; *tile; tile++)
		measured_ns += (*tile)->flags & ASICMON_HELD_MEASURED ? (*tile)->held_ns : 0;
	amounts.held_ns = advance(&account->cursor.held_ns, lease->held_ns);
	amounts.measured_ns = advance(&account->cursor.measured_ns, measured_ns);
	amounts.busy_ns = advance(&account->cursor.busy_ns, lease->busy_ns);
	amounts.errors = advance(&account->cursor.errors, lease->errors);
	charge(account, lease, &amounts);
	return true;
}

/* A sensor that others share says nothing about this lease. */
static void add_device(struct usage *usage, const struct asicmon_lease_tile *tile, int tiles_held,
		       struct amounts *amounts)
{
	const struct listing *listing = usage_find_listing(usage, tile->id);
	const struct meter *meter = meters_read(&usage->meters, tile->id);

	if (!meter || tiles_held < meter->tile_count || (listing && listing->has_unleased_user))
		return;
	if (!(tile->flags & ASICMON_HELD_MEASURED)) {
		amounts->measured_ns += meter->round.measured_ns;
		amounts->busy_ns += meter->round.busy_ns;
	}
	amounts->metered_ns += meter->round.metered_ns * tiles_held;
	amounts->energy_uj += meter->round.energy_uj;
	if (meter->round.peak_memory >= 0)
		amounts->peak_memory = MAX(amounts->peak_memory, 0) + meter->round.peak_memory;
}

static void meter_lease(struct usage *usage, const struct asicmon_lease_info *lease)
{
	struct amounts amounts = { .peak_memory = -1 };
	struct account *account = account_of(usage, lease);
	int tiles_held = 0;

	/* A device's tiles come together. */
	for (const struct asicmon_lease_tile *const *tile = lease->tiles; *tile; tile++) {
		tiles_held += !((*tile)->flags & ASICMON_HELD_LOST);
		if (tile[1] && tile[1]->handle == (*tile)->handle)
			continue;
		add_device(usage, *tile, tiles_held, &amounts);
		tiles_held = 0;
	}
	if (account)
		charge(account, lease, &amounts);
}

void usage_meter_leases(struct usage *usage, struct asicmon_lease_info *const *active)
{
	for (; *active; active++) {
		if ((*active)->state == ASICMON_LEASE_ACTIVE && is_charged(*active))
			meter_lease(usage, *active);
	}
}
