// SPDX-License-Identifier: MIT
/* Work that took no lease is charged from the figures that specs give for each process. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/cgroup_fs.h"
#include "common/identity.h"
#include "lib/clock.h"
#include "usage.h"

/* A list's time is when it reached us, a little after its counters were read. */
#define JITTER_NS ((int64_t)(250 * NSEC_PER_MSEC))

#define IDLE_MILLIONTHS 10000

static int compare_id(const void *id, const void *listing)
{
	return strcmp(id, ((const struct listing *)listing)->id);
}

const struct listing *usage_find_listing(const struct usage *usage, const char *id)
{
	if (!usage->listing_count)
		return NULL;
	return bsearch(id, usage->listings, usage->listing_count, sizeof(struct listing),
		       compare_id);
}

void usage_follow_devices(struct usage *usage)
{
	const struct sampler *sampler = usage->agent->sampler;
	size_t count = sampler_device_count(sampler);
	struct listing *listings = calloc(count + 1, sizeof(*listings));

	for (size_t i = 0; listings && i < count; i++) {
		const char *id = sampler_device(sampler, i)->info.id;
		const struct listing *known = usage_find_listing(usage, id);

		listings[i] =
			known ? *known : (struct listing){ .realtime_ns = usage->watched_until_ns };
		memcpy(listings[i].id, id, sizeof(listings[i].id));
	}
	if (!listings)
		return;
	free(usage->listings);
	usage->listings = listings;
	usage->listing_count = count;
}

/* By its cgroup too, since a job in a container runs as another user. */
static bool belongs_to(const struct asicmon_lease_info *lease, const struct identity *identity)
{
	return identity->uid < 0 || identity->uid == lease->uid ||
	       (strlen(lease->cgroup) > 1 && cgroup_contains(lease->cgroup, identity->cgroup));
}

static bool covered_by_lease(struct asicmon_lease_info *const *active, const char *id,
			     const struct identity *identity)
{
	for (; *active; active++) {
		if ((*active)->state != ASICMON_LEASE_ACTIVE || !belongs_to(*active, identity))
			continue;
		for (const struct asicmon_lease_tile *const *tile = (*active)->tiles; *tile;
		     tile++) {
			/* A partition's processes are listed under its parent. */
			if (!strncmp((*tile)->id, id, strlen(id)) &&
			    strchr("-", (*tile)->id[strlen(id)]))
				return true;
		}
	}
	return false;
}

static bool figure(const struct asimov_process *process, enum asimov_process_metric which,
		   int64_t *value)
{
	if (process->records[which].status != ASICMON_STATUS_OK)
		return false;
	*value = process->records[which].value;
	return true;
}

/*
 * How long it was busy during @elapsed_ns, or -1. Its counter covers time for which
 * we were not looking. That falls when one of its clients closes; then its load is
 * the better guide, and failing that a counter far below the last has started anew.
 */
static int64_t busy_time(struct cursor *cursor, const struct asimov_process *process,
			 int64_t elapsed_ns, bool load_applies)
{
	int64_t before = cursor->busy_ns, millionths = 0;
	bool has_load = load_applies && figure(process, ASIMOV_PROCESS_UTILIZATION, &millionths);
	int64_t from_load = (int64_t)((double)elapsed_ns * (double)millionths / 1e6);

	if (!figure(process, ASIMOV_PROCESS_BUSY_TIME, &cursor->busy_ns))
		return has_load ? from_load : -1;
	if (cursor->busy_ns >= before)
		return cursor->busy_ns - before;
	if (cursor->busy_ns < before / 2 && !from_load)
		return cursor->busy_ns;
	return from_load;
}

static void charge_process(struct usage *usage, struct account *account,
			   const struct asimov_process *process, int64_t since_ns, int64_t now_ns)
{
	int64_t elapsed_ns = since_ns ? MAX(now_ns - since_ns, 0) : 0;
	bool was_there =
		account->cursor.until_ns && account->cursor.until_ns + JITTER_NS >= since_ns;
	bool load_applies = was_there && elapsed_ns <= usage->longest_listing_ns;
	int64_t busy_ns = busy_time(&account->cursor, process, elapsed_ns, load_applies);
	struct amounts amounts = { .peak_memory = -1 };

	/* A client that passes to another process after a fork brings its past along. */
	amounts.busy_ns = MIN(MAX(busy_ns, 0), elapsed_ns + (was_there ? JITTER_NS : 0));
	/* Of a newcomer we know only that it was there while it worked. */
	amounts.held_ns = was_there ? elapsed_ns : amounts.busy_ns;
	amounts.measured_ns = busy_ns >= 0 ? amounts.held_ns : 0;
	figure(process, ASIMOV_PROCESS_MEMORY, &amounts.peak_memory);
	account_charge(account, now_ns - amounts.held_ns, now_ns, &amounts);
}

/* NULL if it cannot be charged now. */
static struct account *account_of(struct usage *usage, const char *id, uint32_t pid,
				  const struct identity *identity)
{
	const struct account_holder holder = {
		.uid = identity->uid,
		.job = "",
		.cgroup = identity->cgroup,
		.command = identity->command,
	};
	char key[ACCOUNT_KEY_SIZE];

	snprintf(key, sizeof(key), "process %s %" PRIu32 " %" PRIu64 " %s", usage->boot_id, pid,
		 identity->start_ticks, id);
	return book_account(&usage->book, key, &holder);
}

static void take_listing(struct usage *usage, struct listing *listing,
			 const struct asimov_processes *processes,
			 struct asicmon_lease_info *const *active)
{
	int64_t now_ns = realtime_ns();

	listing->sole_user[0] = '\0';
	listing->has_unleased_user = false;
	for (size_t i = 0; i < processes->count; i++) {
		const struct asimov_process *process = &processes->items[i];
		struct identity identity;
		struct account *account;
		int64_t millionths;

		identity_read(sampler_sysroot(usage->agent->sampler), (pid_t)process->pid,
			      &identity);
		if (covered_by_lease(active, listing->id, &identity))
			continue;
		/* An idle one, such as a display server, takes nothing from a lease's figures. */
		if (!figure(process, ASIMOV_PROCESS_UTILIZATION, &millionths) ||
		    millionths > IDLE_MILLIONTHS)
			listing->has_unleased_user = true;
		account = account_of(usage, listing->id, process->pid, &identity);
		if (!account)
			continue;
		charge_process(usage, account, process, listing->realtime_ns, now_ns);
		if (processes->count == 1 && processes->status == ASICMON_STATUS_OK)
			memcpy(listing->sole_user, account->key, sizeof(account->key));
	}
	listing->realtime_ns = usage->watched_until_ns = now_ns;
}

static void charge_energy(struct usage *usage, const struct listing *listing)
{
	const struct meter *meter = meters_read(&usage->meters, listing->id);
	struct account *account = book_find(&usage->book, listing->sole_user);
	struct amounts amounts = { .peak_memory = -1 };

	if (!meter || !account)
		return;
	amounts.metered_ns = meter->round.metered_ns;
	amounts.energy_uj = meter->round.energy_uj;
	account_charge(account, account->cursor.until_ns, account->cursor.until_ns, &amounts);
}

void usage_charge_processes(struct usage *usage, struct asicmon_lease_info *const *active)
{
	for (size_t i = 0; i < usage->listing_count; i++) {
		struct listing *listing = &usage->listings[i];
		uint64_t time_ns = 0;
		const struct asimov_processes *processes =
			sampler_processes(usage->agent->sampler, listing->id, &time_ns);

		/* A list that failed does not show that anyone has left. */
		if (!processes || (!processes->count && processes->status != ASICMON_STATUS_OK)) {
			listing->sole_user[0] = '\0';
			continue;
		}
		if (time_ns != listing->time_ns)
			take_listing(usage, listing, processes, active);
		listing->time_ns = time_ns;
		if (listing->sole_user[0])
			charge_energy(usage, listing);
	}
}
