// SPDX-License-Identifier: GPL-2.0-only
/* What the agent publishes about a device, and where readers find it. */
#include <linux/err.h>
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "agent.h"
#include "device.h"
#include "ioctl.h"
#include "metric.h"
#include "stock.h"

#define MAX_RECORDS (ASICMON_MAX_METRICS + ASICMON_MAX_TILES * ASICMON_MAX_TILE_METRICS)

int asicmon_agent_find(struct asicmon_section_find *args)
{
	struct asicmon_section *section;
	struct asicmon_device *adev;

	if (args->kind != ASICMON_SECTION_KERNEL && args->kind != ASICMON_SECTION_AGENT)
		return -EINVAL;
	adev = asicmon_device_acquire(args->handle);
	if (!adev)
		return -ENODEV;

	section = args->kind == ASICMON_SECTION_KERNEL ? adev->kernel : adev->agent;
	if (section) {
		args->out_offset = (u64)section->pgoff << PAGE_SHIFT;
		args->out_length = PAGE_ALIGN(section->header->size);
	}
	asicmon_device_release(adev);
	return section ? 0 : -ENOENT;
}

static int install_section(struct asicmon_client *client, struct asicmon_device *adev,
			   struct asicmon_layout *layout)
{
	struct asicmon_section *section;
	int err;

	if (adev->publisher && adev->publisher != client)
		return -EBUSY;
	layout->tile_count = adev->tile_count;
	err = asicmon_metric_check_layout(layout, &adev->kernel->layout);
	if (err)
		return err;
	section = asicmon_section_new(ASICMON_SECTION_AGENT, layout);
	if (!section)
		return -ENOMEM;

	WRITE_ONCE(client->has_duties, true);
	adev->publisher = client;
	asicmon_device_replace_agent(adev, section);
	return 0;
}

int asicmon_agent_create(struct asicmon_client *client, const struct asicmon_section_create *args)
{
	struct asicmon_layout layout = {
		.metric_count = args->metric_count,
		.tile_metric_count = args->tile_metric_count,
	};
	struct asicmon_device *adev;
	int err = -ENODEV;

	if (args->flags)
		return -EOPNOTSUPP;
	if (args->metric_count > ASICMON_MAX_METRICS ||
	    args->tile_metric_count > ASICMON_MAX_TILE_METRICS)
		return -EINVAL;
	layout.descs = vmemdup_user(u64_to_user_ptr(args->descs),
				    array_size(args->metric_count + args->tile_metric_count,
					       sizeof(*layout.descs)));
	if (IS_ERR(layout.descs))
		return PTR_ERR(layout.descs);

	adev = asicmon_device_acquire(args->handle);
	if (adev) {
		err = install_section(client, adev, &layout);
		asicmon_device_release(adev);
	}
	kvfree(layout.descs);
	return err;
}

/* Any reason passes, so that a newer agent works with this module. */
static int clean_records(struct asicmon_record *records, u32 count)
{
	u64 now = ktime_get_ns();

	for (struct asicmon_record *record = records; record < records + count; record++) {
		if (record->reserved)
			return -EOPNOTSUPP;
		if (record->status < ASICMON_STATUS_OK || record->status > ASICMON_STATUS_GONE)
			return -EINVAL;
		if (record->status != ASICMON_STATUS_OK)
			record->value = 0;
		record->time_ns = min(record->time_ns, now);
	}
	return 0;
}

static int store_records(struct asicmon_client *client, struct asicmon_device *adev,
			 const struct asicmon_record *records, u32 count)
{
	const struct asicmon_layout *layout;

	if (adev->publisher != client)
		return adev->publisher ? -EBUSY : -ENOENT;
	layout = &adev->agent->layout;
	if (count != asicmon_layout_record_count(layout))
		return -EINVAL;

	for (int tile = ASICMON_WHOLE_DEVICE; tile < (int)layout->tile_count; tile++)
		asicmon_section_write(adev->agent, tile, 0,
				      records + asicmon_layout_row_start(layout, tile),
				      asicmon_layout_count(layout, tile));
	asicmon_stock_sync_memory(adev->stock);
	return 0;
}

int asicmon_agent_publish(struct asicmon_client *client,
			  const struct asicmon_section_publish *args)
{
	struct asicmon_record *records;
	struct asicmon_device *adev;
	int err;

	if (args->record_count > MAX_RECORDS)
		return -EINVAL;
	records = vmemdup_user(u64_to_user_ptr(args->records),
			       array_size(args->record_count, sizeof(*records)));
	if (IS_ERR(records))
		return PTR_ERR(records);
	err = clean_records(records, args->record_count);
	if (err)
		goto out_free;

	adev = asicmon_device_acquire(args->handle);
	if (!adev) {
		err = -ENODEV;
		goto out_free;
	}
	err = store_records(client, adev, records, args->record_count);
	asicmon_device_release(adev);
out_free:
	kvfree(records);
	return err;
}

int asicmon_agent_identify(const struct asicmon_device_identify *args)
{
	struct asicmon_device *adev;
	int err = 0;

	if (args->flags)
		return -EOPNOTSUPP;
	if (!asicmon_is_printable(args->uuid, sizeof(args->uuid)))
		return -EINVAL;
	adev = asicmon_device_acquire(args->handle);
	if (!adev)
		return -ENODEV;

	if (adev->info.flags & ASICMON_DEVICE_COOPERATING) {
		err = -EINVAL;
	} else if (strcmp(adev->info.uuid, args->uuid)) {
		strscpy_pad(adev->info.uuid, args->uuid, sizeof(adev->info.uuid));
		asicmon_device_changed(adev);
	}
	asicmon_device_release(adev);
	return err;
}

/* @client is closing. */
void asicmon_agent_resign(struct asicmon_client *client, struct asicmon_device *adev)
{
	if (adev->publisher != client)
		return;
	adev->publisher = NULL;
	asicmon_section_set_state(adev->agent, ASICMON_SECTION_ORPHANED);
	asicmon_stock_sync_memory(adev->stock);
}
