// SPDX-License-Identifier: GPL-2.0-only
/* The leases that exist, and the records of those that ended. */
#include <linux/fs.h>
#include <linux/xarray.h>

#include "event.h"
#include "ioctl.h"
#include "lease.h"
#include "ledger.h"
#include "log.h"
#include "queue.h"

/* One lock lets a grant check quotas and take tiles on many devices in one step. */
DEFINE_MUTEX(asicmon_ledger_mutex);
static bool stirred;

static DEFINE_XARRAY(leases);
static unsigned long last_id;

/* A ring, so that ending a lease needs no memory. It holds (dropped, last_sequence]. */
static struct asicmon_lease *ended[ASICMON_MAX_ENDED_LEASES];
static u64 dropped, last_sequence, lost;
static u32 ended_tiles;

static DECLARE_WAIT_QUEUE_HEAD(watchers);
static unsigned long generation;

void asicmon_ledger_lock(void)
{
	mutex_lock(&asicmon_ledger_mutex);
}

/* Waiters have their turn before the lock is dropped, so no newcomer can slip past them. */
void asicmon_ledger_unlock(void)
{
	if (stirred)
		asicmon_queue_serve();
	stirred = false;
	mutex_unlock(&asicmon_ledger_mutex);
}

/* Says that something changed which may matter to a request that waits. */
void asicmon_ledger_stir(void)
{
	asicmon_ledger_assert_held();
	stirred = true;
}

void asicmon_ledger_announce(struct asicmon_lease *lease)
{
	lease->announced = true;
	WRITE_ONCE(generation, generation + 1);
	wake_up_all(&watchers);
	asicmon_event_send_lease(lease);
}

int asicmon_ledger_add(struct asicmon_lease *lease)
{
	int err = xa_insert(&leases, last_id + 1, lease, GFP_KERNEL);

	if (err)
		return err;
	lease->id = ++last_id;
	kref_get(&lease->ref);
	return 0;
}

static struct asicmon_lease **record_at(u64 sequence)
{
	return &ended[(u32)sequence % ARRAY_SIZE(ended)];
}

static void drop_oldest(void)
{
	struct asicmon_lease **record = record_at(++dropped);

	ended_tiles -= (*record)->part_count;
	asicmon_lease_put(*record);
	*record = NULL;
}

/* A lease that was ever active becomes a record. May free any other. */
void asicmon_ledger_remove(struct asicmon_lease *lease)
{
	xa_erase(&leases, lease->id);
	if (!lease->start_ns) {
		asicmon_lease_put(lease);
		return;
	}

	while (last_sequence - dropped == ARRAY_SIZE(ended) ||
	       ended_tiles + lease->part_count > ASICMON_MAX_ENDED_TILES) {
		if (!lost++)
			asicmon_log(INFO, "dropping unread records of ended leases\n");
		drop_oldest();
	}
	lease->sequence = ++last_sequence;
	ended_tiles += lease->part_count;
	*record_at(lease->sequence) = lease;
}

struct asicmon_lease *asicmon_ledger_find(u64 id)
{
	asicmon_ledger_assert_held();
	return id <= last_id ? xa_load(&leases, id) : NULL;
}

struct asicmon_lease *asicmon_ledger_next(u64 id)
{
	unsigned long index = id + 1;

	asicmon_ledger_assert_held();
	return id < last_id ? xa_find(&leases, &index, ULONG_MAX, XA_PRESENT) : NULL;
}

struct asicmon_lease *asicmon_ledger_next_ended(u64 sequence)
{
	asicmon_ledger_assert_held();
	sequence = max(sequence, dropped);
	return sequence < last_sequence ? *record_at(sequence + 1) : NULL;
}

int asicmon_ledger_get(struct asicmon_client *client, struct asicmon_ledger_get *args)
{
	if (args->flags)
		return -EOPNOTSUPP;
	args->out_epoch = asicmon_event_epoch();
	args->out_group = asicmon_owner_group();

	asicmon_ledger_lock();
	args->out_last_sequence = last_sequence;
	args->out_lost = lost;
	args->out_ended = last_sequence - dropped;
	WRITE_ONCE(client->seen, generation);
	asicmon_ledger_unlock();
	return 0;
}

int asicmon_ledger_ack(const struct asicmon_ledger_ack *args)
{
	int err = 0;

	if (args->flags)
		return -EOPNOTSUPP;
	asicmon_ledger_lock();
	if (args->sequence > last_sequence)
		err = -EINVAL;
	while (!err && dropped < args->sequence)
		drop_oldest();
	asicmon_ledger_unlock();
	return err;
}

__poll_t asicmon_ledger_poll(struct file *file, poll_table *table)
{
	struct asicmon_client *client = file->private_data;

	poll_wait(file, &watchers, table);
	return READ_ONCE(client->seen) != READ_ONCE(generation) ? EPOLLIN | EPOLLRDNORM : 0;
}

/* Holders keep the module loaded and the devices are gone, so only records are left. */
void asicmon_ledger_exit(void)
{
	WARN_ON(!xa_empty(&leases));
	while (dropped < last_sequence)
		drop_oldest();
}
