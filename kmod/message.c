// SPDX-License-Identifier: GPL-2.0-only
/* The attributes of each object: the same in a reply, a dump and an event. */
#include <net/netlink.h>

#include "aer.h"
#include "device.h"
#include "event.h"
#include "lease.h"
#include "message.h"
#include "metric.h"
#include "stock.h"
#include "tile.h"

static bool put_u32(struct sk_buff *skb, int type, u32 value)
{
	return !nla_put_u32(skb, type, value);
}

static bool put_u64(struct sk_buff *skb, int type, u64 value)
{
	return !nla_put_u64_64bit(skb, type, value, ASICMON_A_PAD);
}

static bool put_text(struct sk_buff *skb, int type, const char *text)
{
	return !text[0] || !nla_put_string(skb, type, text);
}

static bool put_identity(struct sk_buff *skb, struct asicmon_device *adev)
{
	lockdep_assert_held(&adev->lock);
	return put_u64(skb, ASICMON_A_HANDLE, adev->info.handle) &&
	       put_text(skb, ASICMON_A_ID, adev->info.id);
}

static bool put_event(struct sk_buff *skb, u64 event)
{
	return put_u64(skb, ASICMON_A_EPOCH, asicmon_event_epoch()) &&
	       put_u64(skb, ASICMON_A_EVENT_NUMBER, event);
}

static bool put_pci_ids(struct sk_buff *skb, const struct asicmon_device_info *info)
{
	return !nla_put_u16(skb, ASICMON_A_PCI_VENDOR, info->pci_vendor) &&
	       !nla_put_u16(skb, ASICMON_A_PCI_DEVICE, info->pci_device) &&
	       put_u32(skb, ASICMON_A_PCI_CLASS, info->pci_class);
}

bool asicmon_message_put_device(struct sk_buff *skb, struct asicmon_device *adev, u64 event)
{
	const struct asicmon_device_info *info = &adev->info;

	return put_identity(skb, adev) && put_event(skb, event) &&
	       put_u32(skb, ASICMON_A_DEVICE_FLAGS, info->flags) &&
	       put_u32(skb, ASICMON_A_HEALTH, info->health) &&
	       (info->numa_node < 0 || !nla_put_s32(skb, ASICMON_A_NUMA_NODE, info->numa_node)) &&
	       (!adev->pcie || put_pci_ids(skb, info)) &&
	       put_text(skb, ASICMON_A_BUS, info->bus) &&
	       put_text(skb, ASICMON_A_DRIVER, info->driver) &&
	       put_text(skb, ASICMON_A_UUID, info->uuid) &&
	       put_text(skb, ASICMON_A_PARENT, info->parent) &&
	       put_text(skb, ASICMON_A_PCIE_SWITCH, info->pcie_switch) &&
	       put_u32(skb, ASICMON_A_TILE_COUNT, adev->tile_count) &&
	       put_u32(skb, ASICMON_A_FREE_TILES, READ_ONCE(adev->stock->free_count)) &&
	       put_u32(skb, ASICMON_A_LEVEL, asicmon_stock_level(adev->stock)) &&
	       put_u32(skb, ASICMON_A_AGENT_GENERATION, adev->kernel->header->agent_generation);
}

bool asicmon_message_put_pcie_errors(struct sk_buff *skb, struct asicmon_device *adev, u64 event)
{
	const struct asicmon_record *counts =
		asicmon_section_record(adev->kernel, ASICMON_WHOLE_DEVICE,
				       ASICMON_INDEX_pcie_correctable_errors, false);

	return put_identity(skb, adev) && put_event(skb, event) &&
	       put_u64(skb, ASICMON_A_PCIE_CORRECTABLE, counts[ASICMON_AER_CORRECTABLE].value) &&
	       put_u64(skb, ASICMON_A_PCIE_NONFATAL, counts[ASICMON_AER_NONFATAL].value) &&
	       put_u64(skb, ASICMON_A_PCIE_FATAL, counts[ASICMON_AER_FATAL].value);
}

bool asicmon_message_put_faults(struct sk_buff *skb, struct asicmon_device *adev, u64 event)
{
	return put_identity(skb, adev) && put_event(skb, event) &&
	       put_u64(skb, ASICMON_A_REPORTED_FAULTS, adev->announced_faults);
}

bool asicmon_message_put_tile(struct sk_buff *skb, struct asicmon_device *adev, u32 tile)
{
	u64 status = READ_ONCE(asicmon_section_status(adev->kernel)[tile]);
	u64 lease = ASICMON_TILE_LEASE_OF(status);

	return put_identity(skb, adev) && put_u32(skb, ASICMON_A_TILE, tile) &&
	       put_u32(skb, ASICMON_A_TILE_STATE, ASICMON_TILE_STATE_OF(status)) &&
	       (!lease || put_u64(skb, ASICMON_A_LEASE_ID, lease)) &&
	       (!adev->tiles ||
		put_u32(skb, ASICMON_A_ACTIVITY, READ_ONCE(adev->tiles[tile].activity)));
}

bool asicmon_message_put_metric(struct sk_buff *skb, struct asicmon_device *adev, int tile,
				const struct asicmon_metric *metric)
{
	const struct asicmon_record *record = &metric->record;

	return put_identity(skb, adev) &&
	       (tile == ASICMON_WHOLE_DEVICE || put_u32(skb, ASICMON_A_TILE, tile)) &&
	       put_text(skb, ASICMON_A_NAME, metric->desc->name) &&
	       put_text(skb, ASICMON_A_UNIT, metric->desc->unit) &&
	       put_u32(skb, ASICMON_A_METRIC_FLAGS, metric->desc->flags) &&
	       !nla_put_s32(skb, ASICMON_A_EXPONENT, metric->desc->exponent) &&
	       (record->status != ASICMON_STATUS_OK ||
		!nla_put_s64(skb, ASICMON_A_VALUE, record->value, ASICMON_A_PAD)) &&
	       put_u32(skb, ASICMON_A_STATUS, record->status) &&
	       put_u32(skb, ASICMON_A_REASON, record->reason) &&
	       (!record->time_ns || put_u64(skb, ASICMON_A_AGE_NS, metric->age_ns));
}

static bool put_lease_state(struct sk_buff *skb, u64 id, u32 state, u32 end)
{
	return put_u64(skb, ASICMON_A_EPOCH, asicmon_event_epoch()) &&
	       put_u64(skb, ASICMON_A_LEASE_ID, id) &&
	       put_u32(skb, ASICMON_A_LEASE_STATE, state) &&
	       (!end || put_u32(skb, ASICMON_A_END, end));
}

static bool put_owner(struct sk_buff *skb, const struct asicmon_lease_get *info)
{
	return put_u32(skb, ASICMON_A_UID, info->out_uid) &&
	       (!info->out_pid || put_u32(skb, ASICMON_A_PID, info->out_pid)) &&
	       put_u64(skb, ASICMON_A_CGROUP_ID, info->out_cgroup_id) &&
	       put_text(skb, ASICMON_A_CGROUP, info->out_cgroup) &&
	       put_text(skb, ASICMON_A_JOB, info->out_job);
}

bool asicmon_message_put_lease(struct sk_buff *skb, const struct asicmon_lease_get *info)
{
	return put_lease_state(skb, info->out_id, info->out_state, info->out_end) &&
	       put_u32(skb, ASICMON_A_LEASE_FLAGS, info->out_flags) &&
	       (!info->out_level || put_u32(skb, ASICMON_A_LEVEL, info->out_level)) &&
	       put_u32(skb, ASICMON_A_COUNT, info->out_count) &&
	       put_u32(skb, ASICMON_A_TILE_COUNT, info->out_tile_count) &&
	       (info->out_flags & ASICMON_LEASE_HIDDEN || put_owner(skb, info)) &&
	       put_u64(skb, ASICMON_A_DURATION_NS, info->out_duration_ns) &&
	       put_u64(skb, ASICMON_A_HELD_NS, info->out_held_ns) &&
	       put_u64(skb, ASICMON_A_BUSY_NS, info->out_busy_ns) &&
	       put_u64(skb, ASICMON_A_ERRORS, info->out_errors);
}

bool asicmon_message_put_lease_change(struct sk_buff *skb, const struct asicmon_lease *lease)
{
	return put_lease_state(skb, lease->id, lease->state, lease->end);
}
