// SPDX-License-Identifier: GPL-2.0-only
/* What a lease, live or ended, looks like to whoever asks. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/ktime.h>
#include <linux/pid_namespace.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "ioctl.h"
#include "lease.h"
#include "ledger.h"
#include "record.h"

static void describe_owner(const struct asicmon_lease *lease, const struct asicmon_viewer *viewer,
			   struct asicmon_lease_get *out)
{
	out->out_pid = pid_nr_ns(lease->pid, viewer->pid_ns);
	if (!out->out_pid && !viewer->sees_all) {
		out->out_flags |= ASICMON_LEASE_HIDDEN;
		out->out_uid = (u32)-1;
		return;
	}
	out->out_uid = from_kuid_munged(viewer->user_ns, lease->owner.uid);
	out->out_cgroup_id = lease->cgroup_id;
	strscpy(out->out_job, lease->job, sizeof(out->out_job));
	strscpy(out->out_cgroup, lease->cgroup, sizeof(out->out_cgroup));
}

static void describe_use(const struct asicmon_lease *lease, u64 now, struct asicmon_lease_get *out)
{
	u64 device_errors = 0;

	for (u32 i = 0; i < lease->part_count; i++) {
		const struct asicmon_part *part = &lease->parts[i];
		struct asicmon_use use = asicmon_lease_use(part, now);

		out->out_held_ns += use.held_ns;
		out->out_busy_ns += use.busy_ns;
		out->out_errors += use.tile_errors;
		/* A device's tiles are neighbours, and each saw the same errors while held. */
		device_errors = max(device_errors, use.device_errors);
		if (i + 1 == lease->part_count || part[1].info.handle != part->info.handle) {
			out->out_errors += device_errors;
			device_errors = 0;
		}
	}
}

/* Fills in the out_* fields. Needs the ledger's lock. */
void asicmon_record_describe(const struct asicmon_lease *lease, const struct asicmon_viewer *viewer,
			     u64 now, struct asicmon_lease_get *out)
{
	memset_startat(out, 0, out_id);
	out->out_id = lease->id;
	out->out_sequence = lease->sequence;
	out->out_state = lease->state;
	out->out_end = lease->end;
	out->out_level = lease->level;
	out->out_flags = lease->flags;
	out->out_count = lease->count;
	out->out_tile_count = lease->part_count;
	out->out_start_realtime_ns = lease->start_realtime_ns;
	if (lease->start_ns)
		out->out_duration_ns = (lease->end_ns ?: now) - lease->start_ns;
	describe_owner(lease, viewer, out);
	describe_use(lease, now, out);
}

static struct asicmon_lease_tile *describe_tiles(const struct asicmon_lease *lease, u32 count,
						 u64 now)
{
	struct asicmon_lease_tile *tiles = kvmalloc_array(count, sizeof(*tiles), GFP_KERNEL);

	for (u32 i = 0; tiles && i < count; i++) {
		struct asicmon_use use = asicmon_lease_use(&lease->parts[i], now);

		tiles[i] = lease->parts[i].info;
		tiles[i].held_ns = use.held_ns;
		tiles[i].busy_ns = use.busy_ns;
		tiles[i].errors = use.tile_errors + use.device_errors;
	}
	return tiles;
}

static int copy_tiles(const struct asicmon_lease_get *args, const struct asicmon_lease_tile *tiles,
		      u32 count)
{
	char __user *to = u64_to_user_ptr(args->tiles);

	for (u32 i = 0; i < count; i++, to += args->tile_size)
		if (copy_to_user(to, &tiles[i], sizeof(*tiles)) ||
		    clear_user(to + sizeof(*tiles), args->tile_size - sizeof(*tiles)))
			return -EFAULT;
	return 0;
}

static int check_get(const struct asicmon_client *client, const struct asicmon_lease_get *args)
{
	if (args->flags & ~(ASICMON_GET_NEXT | ASICMON_GET_ENDED))
		return -EOPNOTSUPP;
	if (hweight32(args->flags) > 1 || (client->lease && (args->flags || args->key)))
		return -EINVAL;
	if (args->tile_room &&
	    (args->tile_size < sizeof(struct asicmon_lease_tile) || args->tile_size > PAGE_SIZE))
		return -EINVAL;
	return args->flags == ASICMON_GET_ENDED && !capable(CAP_SYS_ADMIN) ? -EPERM : 0;
}

static struct asicmon_lease *look_up(struct asicmon_client *client,
				     const struct asicmon_lease_get *args)
{
	if (client->lease) {
		WRITE_ONCE(client->seen, client->lease->news);
		return client->lease;
	}
	if (args->flags == ASICMON_GET_ENDED)
		return asicmon_ledger_next_ended(args->key);
	return args->flags ? asicmon_ledger_next(args->key) : asicmon_ledger_find(args->key);
}

int asicmon_record_get(struct asicmon_client *client, struct asicmon_lease_get *args)
{
	const struct asicmon_viewer viewer = {
		.pid_ns = task_active_pid_ns(current),
		.user_ns = current_user_ns(),
		.sees_all = client->lease || ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN),
	};
	struct asicmon_lease_tile *tiles = NULL;
	struct asicmon_lease *lease;
	u32 count = 0;
	int err;

	err = check_get(client, args);
	if (err)
		return err;

	asicmon_ledger_lock();
	lease = look_up(client, args);
	if (lease) {
		u64 now = ktime_get_ns();

		asicmon_record_describe(lease, &viewer, now, args);
		count = min(args->tile_room, lease->part_count);
		tiles = describe_tiles(lease, count, now);
	}
	asicmon_ledger_unlock();
	if (!tiles)
		return lease ? -ENOMEM : -ENOENT;

	err = copy_tiles(args, tiles, count);
	kvfree(tiles);
	return err;
}
