// SPDX-License-Identifier: GPL-2.0-only
/* Cooperating devices: registration, and sampling on the module's own timer. */
#include <asicmon/provider.h>
#include <linux/math64.h>
#include <linux/slab.h>

#include "bus.h"
#include "compat.h"
#include "device.h"
#include "event.h"
#include "metric.h"
#include "scrub.h"
#include "tile.h"
#include "timing.h"
#include "trace.h"

#define PERIOD_MS	100
#define MAX_AGE_MS	2000
#define WINDOW_SAMPLES	(MSEC_PER_SEC / PERIOD_MS)
#define RATIO_EXPONENT	(-6)
#define RATIO_ONE	1000000

static_assert((int)ASICMON_INDEX_utilization == ASICMON_ACTIVITY_COUNT);

/* These follow the utilization in a tile's row, and the first of them in the device's. */
enum { REPORTED_FAULTS, HUNG, FAILED };
static const struct asicmon_metric_desc fault_descs[] = {
	[REPORTED_FAULTS] = { .name = "reported_faults", .unit = "count",
			      .flags = ASICMON_METRIC_COUNTER },
	[HUNG] = { .name = "hung", .unit = "boolean" },
	[FAILED] = { .name = "failed", .unit = "boolean" },
};

#define CORE_METRICS		2
#define CORE_TILE_METRICS	(ASICMON_TILE_METRIC_COUNT + ARRAY_SIZE(fault_descs))

/* Lives from registration to unregistration. Only its work touches the samples. */
struct asicmon_provider {
	struct asicmon_device *adev;
	const struct asicmon_provider_ops *ops;
	void *priv;
	struct delayed_work work;
	/* The kernel section without the PCIe metrics, and room for its records. */
	struct asicmon_layout own;
	struct asicmon_record *records;
	/* The last second's samples. @oldest is the slot that the next one takes. */
	unsigned int oldest;
	u64 sample_ns[WINDOW_SAMPLES];
	u64 exec_ns[][WINDOW_SAMPLES];
};

static struct asicmon_record *row_records(struct asicmon_provider *provider, int tile)
{
	return provider->records + asicmon_layout_row_start(&provider->own, tile);
}

/* The module's own metrics open each row, and the driver's follow. */
static void ask_driver(struct asicmon_provider *provider, int tile, bool asleep)
{
	u32 skip = tile == ASICMON_WHOLE_DEVICE ? CORE_METRICS : CORE_TILE_METRICS;
	u32 count = asicmon_layout_count(&provider->own, tile) - skip;
	struct asicmon_record *records = row_records(provider, tile) + skip;
	int err;

	if (!count)
		return;
	if (asleep) {
		asicmon_metric_fail_all(records, count, ASICMON_STATUS_ASLEEP,
					ASICMON_REASON_SUSPENDED);
		return;
	}

	asicmon_metric_fail_all(records, count, ASICMON_STATUS_UNSUPPORTED,
				ASICMON_REASON_NOT_OFFERED);
	if (tile == ASICMON_WHOLE_DEVICE)
		err = provider->ops->sample(provider->priv, records);
	else
		err = provider->ops->sample_tile(provider->priv, tile, records);
	if (err)
		asicmon_metric_fail_all(records, count, ASICMON_STATUS_ERROR,
					ASICMON_REASON_READ_FAILED);
}

static void sample_driver(struct asicmon_provider *provider)
{
	struct device *dev = provider->adev->dev;
	/* Negative if runtime PM is off, which leaves the device awake. */
	int active = dev ? pm_runtime_get_if_active(dev) : -EINVAL;

	for (int tile = ASICMON_WHOLE_DEVICE; tile < (int)provider->own.tile_count; tile++)
		ask_driver(provider, tile, !active);
	if (active)
		asicmon_trace_clock(provider->adev);
	if (active > 0)
		pm_runtime_put(dev);
}

/* The slot whose age is nearest to a second, which differs when samples ran late. */
static int window_start(const struct asicmon_provider *provider, u64 now)
{
	u64 best_miss = U64_MAX;
	int best = -1;

	for (int slot = 0; slot < WINDOW_SAMPLES; slot++) {
		s64 age = now - provider->sample_ns[slot];
		u64 miss = abs(age - NSEC_PER_SEC);

		if (provider->sample_ns[slot] && age > 0 && miss < best_miss) {
			best_miss = miss;
			best = slot;
		}
	}
	return best;
}

static void sample_tile_times(struct asicmon_provider *provider, u32 tile, int start, u64 now)
{
	struct asicmon_record *records = row_records(provider, tile);
	struct asicmon_record *utilization = &records[ASICMON_INDEX_utilization];
	u64 total_ns[ASICMON_ACTIVITY_COUNT], exec_ns;

	now = asicmon_tile_read(&provider->adev->tiles[tile], now, total_ns);
	for (int i = 0; i < ASICMON_ACTIVITY_COUNT; i++)
		asicmon_record_set(&records[i], total_ns[i]);

	exec_ns = total_ns[ASICMON_ACTIVITY_EXEC];
	if (start < 0) {
		asicmon_record_fail(utilization, ASICMON_STATUS_STALE,
				    ASICMON_REASON_NEEDS_TWO_SAMPLES);
	} else {
		u64 busy_ns = exec_ns - provider->exec_ns[tile][start];
		u64 window_ns = now - provider->sample_ns[start];

		asicmon_record_set(utilization, mul_u64_u64_div_u64(busy_ns, RATIO_ONE, window_ns));
	}
	provider->exec_ns[tile][provider->oldest] = exec_ns;
	asicmon_metric_stamp_all(records, provider->own.tile_metric_count, now);
}

static void sample_times(struct asicmon_provider *provider)
{
	struct asicmon_record *busiest = row_records(provider, ASICMON_WHOLE_DEVICE);
	u64 now = ktime_get_ns();
	int start = window_start(provider, now);

	for (u32 tile = 0; tile < provider->own.tile_count; tile++) {
		struct asicmon_record *utilization =
			&row_records(provider, tile)[ASICMON_INDEX_utilization];

		sample_tile_times(provider, tile, start, now);
		if (!tile || utilization->value > busiest->value)
			*busiest = *utilization;
	}
	asicmon_metric_stamp_all(busiest, provider->own.metric_count, now);
	provider->sample_ns[provider->oldest] = now;
	provider->oldest = (provider->oldest + 1) % WINDOW_SAMPLES;
}

/* Returns the faults of the device and its tiles together. */
static u64 sample_faults(struct asicmon_provider *provider)
{
	const struct asicmon_stock *stock = provider->adev->stock;
	u64 total = atomic64_read(&stock->device_faults);

	asicmon_record_set(row_records(provider, ASICMON_WHOLE_DEVICE) + 1, total);
	for (u32 tile = 0; tile < stock->tile_count; tile++) {
		struct asicmon_record *row = row_records(provider, tile);
		u64 faults = atomic64_read(&stock->slots[tile].faults);

		row += ASICMON_TILE_METRIC_COUNT;
		asicmon_record_set(&row[REPORTED_FAULTS], faults);
		asicmon_record_set(&row[HUNG], test_bit(tile, stock->hung));
		asicmon_record_set(&row[FAILED], test_bit(tile, stock->failed));
		total += faults;
	}
	return total;
}

static void sample(struct asicmon_provider *provider)
{
	const struct asicmon_layout *own = &provider->own;
	struct asicmon_device *adev = provider->adev;
	u64 faults;

	sample_driver(provider);
	faults = sample_faults(provider);
	sample_times(provider);

	mutex_lock(&adev->lock);
	asicmon_section_write(adev->kernel, ASICMON_WHOLE_DEVICE,
			      adev->kernel->layout.metric_count - own->metric_count,
			      provider->records, own->metric_count);
	for (u32 tile = 0; tile < own->tile_count; tile++)
		asicmon_section_write(adev->kernel, tile, 0, row_records(provider, tile),
				      own->tile_metric_count);
	asicmon_device_set_failed(adev, ASICMON_FAILURE_PROVIDER,
				  READ_ONCE(adev->stock->reported_failure));
	asicmon_stock_sync_memory(adev->stock);
	if (faults != adev->announced_faults) {
		adev->announced_faults = faults;
		asicmon_event_send(adev, ASICMON_CMD_FAULT_NTF);
	}
	mutex_unlock(&adev->lock);
}

static void sample_work(struct work_struct *work)
{
	struct asicmon_provider *provider = container_of(work, struct asicmon_provider, work.work);

	sample(provider);
	asicmon_schedule_next(&provider->work, PERIOD_MS);
}

static bool info_is_valid(const struct asicmon_provider_info *info)
{
	if (!info->dev == !info->id || !info->driver || !info->ops)
		return false;
	if (info->uuid && !asicmon_is_printable(info->uuid, ASICMON_UUID_SIZE))
		return false;
	if ((info->metric_count && !info->ops->sample) ||
	    (info->tile_metric_count && !info->ops->sample_tile))
		return false;
	if (!PAGE_ALIGNED(info->window_size) || !info->window_size != !info->ops->window_page ||
	    (info->window_size && (!info->ops->stop_tile || !info->ops->scrub_tile)))
		return false;
	if (!info->clock_hz != !info->ops->read_clock || !info->clock_hz != !info->clock_bits ||
	    info->clock_bits > 64)
		return false;
	return info->tile_count && info->tile_count <= ASICMON_MAX_TILES &&
	       info->metric_count <= ASICMON_MAX_METRICS &&
	       info->tile_metric_count <= ASICMON_MAX_TILE_METRICS;
}

static struct asicmon_metric_desc *append_desc(struct asicmon_metric_desc *to,
					       const struct asicmon_metric_desc *desc, s8 exponent)
{
	*to = *desc;
	to->exponent = exponent;
	to->max_age_ms = desc->max_age_ms ?: MAX_AGE_MS;
	return to + 1;
}

static struct asicmon_device *new_device(const struct asicmon_provider_info *info,
					 struct asicmon_layout own)
{
	struct asicmon_metric_desc *descs, *next;
	struct asicmon_device *adev;

	descs = kcalloc(own.metric_count + own.tile_metric_count, sizeof(*descs), GFP_KERNEL);
	if (!descs)
		return ERR_PTR(-ENOMEM);

	next = append_desc(descs, &asicmon_device_descs[ASICMON_INDEX_device_utilization],
			   RATIO_EXPONENT);
	next = append_desc(next, &fault_descs[REPORTED_FAULTS], 0);
	for (u32 i = 0; i < info->metric_count; i++)
		next = append_desc(next, &info->metrics[i], info->metrics[i].exponent);
	for (u32 i = 0; i < ASICMON_ACTIVITY_COUNT; i++)
		next = append_desc(next, &asicmon_tile_descs[i], -9);
	next = append_desc(next, &asicmon_tile_descs[ASICMON_INDEX_utilization], RATIO_EXPONENT);
	for (u32 i = 0; i < ARRAY_SIZE(fault_descs); i++)
		next = append_desc(next, &fault_descs[i], 0);
	for (u32 i = 0; i < info->tile_metric_count; i++)
		next = append_desc(next, &info->tile_metrics[i], info->tile_metrics[i].exponent);

	own.descs = descs;
	adev = asicmon_device_new(info->dev, info->id ?: dev_name(info->dev), info->driver, &own);
	kfree(descs);
	return adev;
}

static void free_provider(struct asicmon_provider *provider)
{
	kvfree(provider->records);
	kvfree(provider);
}

static struct asicmon_provider *new_provider(const struct asicmon_provider_info *info)
{
	struct asicmon_provider *provider;

	provider = kvzalloc(struct_size(provider, exec_ns, info->tile_count), GFP_KERNEL);
	if (!provider)
		return NULL;
	provider->ops = info->ops;
	provider->priv = info->priv;
	provider->own.metric_count = CORE_METRICS + info->metric_count;
	provider->own.tile_metric_count = CORE_TILE_METRICS + info->tile_metric_count;
	provider->own.tile_count = info->tile_count;
	INIT_DELAYED_WORK(&provider->work, sample_work);

	provider->records = kvcalloc(asicmon_layout_record_count(&provider->own),
				     sizeof(*provider->records), GFP_KERNEL);
	if (!provider->records) {
		free_provider(provider);
		return NULL;
	}
	return provider;
}

/**
 * asicmon_device_register() - list a device and start sampling it
 * @info: what the device is
 *
 * It takes the place of a device that was only watched on its bus.
 *
 * Context: may sleep.
 * Return: the device, or an ERR_PTR(): -EINVAL or -EOPNOTSUPP for a mistake in
 * @info, -EEXIST if its id or a metric's name is taken, or -ENOMEM.
 */
struct asicmon_device *asicmon_device_register(const struct asicmon_provider_info *info)
{
	struct asicmon_provider *provider;
	struct asicmon_device *adev;
	int err;

	if (!info_is_valid(info))
		return ERR_PTR(-EINVAL);
	provider = new_provider(info);
	if (!provider)
		return ERR_PTR(-ENOMEM);
	adev = new_device(info, provider->own);
	if (IS_ERR(adev)) {
		err = PTR_ERR(adev);
		goto err_provider;
	}

	provider->adev = adev;
	adev->provider = provider;
	adev->clock_hz = info->clock_hz;
	adev->clock_bits = info->clock_bits;
	adev->info.flags |= ASICMON_DEVICE_COOPERATING;
	strscpy(adev->info.uuid, info->uuid ?: "", sizeof(adev->info.uuid));
	adev->tiles = asicmon_tiles_new(info->tile_count);
	if (!adev->tiles) {
		err = -ENOMEM;
		goto err_device;
	}

	adev->stock->ops = info->ops;
	adev->stock->priv = info->priv;
	adev->stock->window_size = info->window_size;
	adev->stock->window_is_io = info->window_is_io;
	asicmon_scrub_all(adev->stock);
	sample(provider);
	err = asicmon_bus_take_over(adev);
	if (err)
		goto err_device;
	asicmon_schedule_next(&provider->work, PERIOD_MS);
	return adev;

err_device:
	asicmon_device_put(adev);
err_provider:
	free_provider(provider);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(asicmon_device_register);

/**
 * asicmon_device_unregister() - remove a device
 * @adev: a registered device, which the driver must no longer use
 *
 * Unmaps, stops and scrubs the tiles that are held. Waits for operations in
 * progress, which may still use @adev, and never for user space. Call it before
 * the driver's remove() returns.
 *
 * Context: may sleep.
 */
void asicmon_device_unregister(struct asicmon_device *adev)
{
	struct asicmon_provider *provider = adev->provider;

	asicmon_stock_detach(adev->stock);
	asicmon_scrub_flush(adev->stock);
	cancel_delayed_work_sync(&provider->work);
	cancel_work_sync(&adev->stock->fault_work);
	asicmon_bus_hand_back(adev);
	free_provider(provider);
}
EXPORT_SYMBOL_GPL(asicmon_device_unregister);
