// SPDX-License-Identifier: GPL-2.0-only
/* What a descriptor may say, and the merged view of a device's two sections. */
#include <asicmon/provider.h>
#include <linux/ktime.h>
#include <linux/string.h>

#include "device.h"
#include "metric.h"

#define MAX_EXPONENT 18
#define KNOWN_FLAGS (ASICMON_METRIC_COUNTER | ASICMON_METRIC_RESTRICTED)

#define DESC(_name, _unit, _flags, ...) { .name = #_name, .unit = _unit, .flags = _flags },
static const struct asicmon_metric_desc standard_descs[] = {
	ASICMON_DEVICE_METRICS(DESC)
	ASICMON_PCIE_METRICS(DESC)
	ASICMON_TILE_METRICS(DESC)
};

static const struct asicmon_layout standard = {
	.descs = standard_descs,
	.metric_count = ASICMON_DEVICE_METRIC_COUNT + ASICMON_PCIE_METRIC_COUNT,
	.tile_metric_count = ASICMON_TILE_METRIC_COUNT,
};

const struct asicmon_metric_desc *const asicmon_device_descs = standard_descs;
const struct asicmon_metric_desc *const asicmon_pcie_descs =
	standard_descs + ASICMON_DEVICE_METRIC_COUNT;
const struct asicmon_metric_desc *const asicmon_tile_descs =
	standard_descs + ASICMON_DEVICE_METRIC_COUNT + ASICMON_PCIE_METRIC_COUNT;

/* The first descriptor of that name, or NULL. */
static const struct asicmon_metric_desc *find_desc(const struct asicmon_layout *layout, int tile,
						   const char *name)
{
	const struct asicmon_metric_desc *descs = asicmon_layout_descs(layout, tile);

	for (u32 i = 0; i < asicmon_layout_count(layout, tile); i++)
		if (!strcmp(descs[i].name, name))
			return &descs[i];
	return NULL;
}

static bool is_identifier(const char *text, size_t size)
{
	size_t length = strnlen(text, size);

	if (length == size || memchr_inv(text + length, 0, size - length))
		return false;
	return text[0] >= 'a' && text[0] <= 'z' &&
	       strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
}

static int check_row(const struct asicmon_layout *layout, const struct asicmon_layout *taken,
		     int tile)
{
	const struct asicmon_metric_desc *desc = asicmon_layout_descs(layout, tile), *known;

	for (u32 i = 0; i < asicmon_layout_count(layout, tile); i++, desc++) {
		if (desc->flags & ~KNOWN_FLAGS || desc->reserved)
			return -EOPNOTSUPP;
		if (!is_identifier(desc->name, sizeof(desc->name)) ||
		    !is_identifier(desc->unit, sizeof(desc->unit)) ||
		    desc->exponent < -MAX_EXPONENT || desc->exponent > MAX_EXPONENT)
			return -EINVAL;
		if (find_desc(layout, tile, desc->name) != desc ||
		    (taken && find_desc(taken, tile, desc->name)))
			return -EEXIST;

		known = find_desc(&standard, tile, desc->name);
		if (known && strcmp(known->unit, desc->unit))
			return -EINVAL;
	}
	return 0;
}

/* @taken, if not NULL, has names that @layout may not use. */
int asicmon_metric_check_layout(const struct asicmon_layout *layout,
				const struct asicmon_layout *taken)
{
	if (layout->metric_count > ASICMON_MAX_METRICS ||
	    layout->tile_metric_count > ASICMON_MAX_TILE_METRICS)
		return -EINVAL;
	return check_row(layout, taken, ASICMON_WHOLE_DEVICE) ?: check_row(layout, taken, 0);
}

static void read_record(const struct asicmon_section *section,
			const struct asicmon_metric_walk *walk, u32 index,
			struct asicmon_metric *metric)
{
	struct asicmon_record *record = &metric->record;

	*record = *asicmon_section_record(section, walk->tile, index, walk->privileged);
	metric->age_ns = ktime_get_ns() - record->time_ns;
	if (record->status != ASICMON_STATUS_OK && record->status != ASICMON_STATUS_ASLEEP)
		return;

	if (section->header->state == ASICMON_SECTION_ORPHANED)
		asicmon_record_fail(record, ASICMON_STATUS_STALE, ASICMON_REASON_PUBLISHER_EXITED);
	else if (metric->age_ns > (u64)metric->desc->max_age_ms * NSEC_PER_MSEC)
		asicmon_record_fail(record, ASICMON_STATUS_STALE, ASICMON_REASON_TOO_OLD);
}

static bool is_defined(struct asicmon_device *adev, int tile, const char *name)
{
	return find_desc(&adev->kernel->layout, tile, name) ||
	       (adev->agent && find_desc(&adev->agent->layout, tile, name));
}

/* With no @section, looks among the standard metrics that the device lacks. */
static bool find_in(struct asicmon_device *adev, const struct asicmon_section *section,
		    u32 *start, struct asicmon_metric_walk *walk, struct asicmon_metric *metric)
{
	const struct asicmon_layout *layout = section ? &section->layout : &standard;
	u32 count = asicmon_layout_count(layout, walk->tile);

	for (; walk->position < *start + count; walk->position++) {
		u32 index = walk->position - *start;

		metric->desc = &asicmon_layout_descs(layout, walk->tile)[index];
		if (walk->name && strcmp(walk->name, metric->desc->name))
			continue;
		if (section) {
			read_record(section, walk, index, metric);
			return true;
		}
		if (!is_defined(adev, walk->tile, metric->desc->name)) {
			metric->record = (struct asicmon_record) {
				.status = ASICMON_STATUS_UNSUPPORTED,
				.reason = ASICMON_REASON_NOT_OFFERED,
			};
			return true;
		}
	}
	*start += count;
	return false;
}

/* Moves @walk to the first match at or after its position, and reads that metric. */
bool asicmon_metric_find(struct asicmon_device *adev, struct asicmon_metric_walk *walk,
			 struct asicmon_metric *metric)
{
	u32 start = 0;

	lockdep_assert_held(&adev->lock);
	return find_in(adev, adev->kernel, &start, walk, metric) ||
	       (adev->agent && find_in(adev, adev->agent, &start, walk, metric)) ||
	       find_in(adev, NULL, &start, walk, metric);
}

void asicmon_metric_fail_all(struct asicmon_record *records, u32 count, enum asicmon_status status,
			     enum asicmon_reason reason)
{
	for (u32 i = 0; i < count; i++)
		asicmon_record_fail(&records[i], status, reason);
}

void asicmon_metric_stamp_all(struct asicmon_record *records, u32 count, u64 time_ns)
{
	for (u32 i = 0; i < count; i++)
		records[i].time_ns = time_ns;
}
