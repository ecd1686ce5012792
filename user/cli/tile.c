// SPDX-License-Identifier: MIT
#include "cli/tile.h"

#include <string.h>
#include <sys/param.h>

#include "common/identity.h"

const struct tile_activity_names tile_activities[TILE_ACTIVITY_COUNT] = {
	[TILE_IDLE] = { "idle_time", "idle", "%idle" },
	[TILE_EXEC] = { "exec_time", "exec", "%exec" },
	[TILE_PROGRAM_LOAD] = { "program_load_time", "program_load", "%pload" },
	[TILE_ARGUMENT_LOAD] = { "argument_load_time", "argument_load", "%aload" },
	[TILE_CHECKPOINT] = { "checkpoint_time", "checkpoint", "%chkpt" },
	[TILE_QUIESCE] = { "quiesce_time", "quiesce", "%quiesce" },
};

static enum asicmon_status status_of(const struct asicmon_metric *metric)
{
	return metric ? asicmon_metric_status(metric) : ASICMON_STATUS_UNSUPPORTED;
}

/*
 * The counters are sampled on a timer that is not ours, so their growth is
 * divided by the difference of their own timestamps.
 */
static void update_from_counter(struct tile_share *share, const struct asicmon_metric *counter)
{
	uint64_t time_ns;
	double seconds;

	if (status_of(counter) != ASICMON_STATUS_OK) {
		*share = (struct tile_share){ .status = status_of(counter) };
		return;
	}

	seconds = asicmon_metric_value(counter);
	time_ns = asicmon_metric_time_ns(counter);
	if (time_ns == share->time_ns)
		return;

	if (share->time_ns && time_ns > share->time_ns && seconds >= share->seconds) {
		double elapsed = (double)(time_ns - share->time_ns) / 1e9;

		share->status = ASICMON_STATUS_OK;
		share->ratio = MIN((seconds - share->seconds) / elapsed, 1.0);
	} else {
		share->status = ASICMON_STATUS_STALE;
	}
	share->seconds = seconds;
	share->time_ns = time_ns;
}

static void update_from_gauge(struct tile_share *share, const struct asicmon_metric *gauge)
{
	*share = (struct tile_share){ .status = status_of(gauge) };
	if (share->status == ASICMON_STATUS_OK)
		share->ratio = asicmon_metric_value(gauge);
}

static const char *state_name(const struct asicmon_sample *sample, int index)
{
	if (asicmon_sample_gone(sample))
		return "gone";
	/* Without the module, nothing can hold a tile. */
	return asicmon_tile_state_name(asicmon_sample_tile_state(sample, index) ?:
										  ASICMON_TILE_FREE);
}

void tile_update(struct tile *tile, const struct asicmon_sample *sample, int index)
{
	struct tile_share *exec = &tile->shares[TILE_EXEC];

	tile->state = state_name(sample, index);
	tile->owner = (struct tile_owner){ .lease = asicmon_sample_tile_lease(sample, index) };
	for (int i = 0; i < TILE_ACTIVITY_COUNT; i++)
		update_from_counter(&tile->shares[i],
				    asicmon_sample_find(sample, index, tile_activities[i].counter));

	/* An unmodified driver keeps no times, and its one tile is the whole device. */
	if (exec->status == ASICMON_STATUS_UNSUPPORTED && asicmon_sample_tile_count(sample) == 1)
		update_from_gauge(exec, asicmon_sample_find(sample, ASICMON_WHOLE_DEVICE,
							    "device_utilization"));
}

void tile_find_owner(struct tile *tile, const struct tile *previous, struct asicmon *host)
{
	struct tile_owner *owner = &tile->owner;
	struct asicmon_lease_info *lease;
	struct identity identity;

	if (previous && previous->owner.lease == owner->lease) {
		*owner = previous->owner;
		return;
	}
	if (!owner->lease || asicmon_lease_find(host, owner->lease, &lease))
		return;
	owner->known = !(lease->flags & ASICMON_LEASE_HIDDEN);
	owner->uid = lease->uid;
	owner->pid = (pid_t)lease->pid;
	identity_read("", owner->pid, &identity);
	memcpy(owner->command, identity.command, sizeof(owner->command));
	asicmon_lease_info_free(lease);
}

bool tile_needs_second_reading(const struct tile *tile)
{
	for (int i = 0; i < TILE_ACTIVITY_COUNT; i++) {
		if (tile->shares[i].time_ns && tile->shares[i].status != ASICMON_STATUS_OK)
			return true;
	}
	return false;
}

/* A tile whose readings failed is not known to be idle, and must not be hidden. */
static bool is_idle(const struct tile *tile)
{
	for (int i = 0; i < TILE_ACTIVITY_COUNT; i++) {
		const struct tile_share *share = &tile->shares[i];

		if (i == TILE_IDLE || share->status == ASICMON_STATUS_UNSUPPORTED ||
		    share->status == ASICMON_STATUS_ASLEEP)
			continue;
		if (share->status != ASICMON_STATUS_OK || share->ratio > 0)
			return false;
	}
	return true;
}

bool tile_passes(const struct tile *tile, const struct tile_filter *filter)
{
	if (filter->skip_idle && is_idle(tile))
		return false;
	if (filter->by_user && (!tile->owner.known || tile->owner.uid != filter->uid))
		return false;
	return !filter->pid || tile->owner.pid == filter->pid;
}
