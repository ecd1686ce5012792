/* SPDX-License-Identifier: GPL-2.0-only */
/* How a cooperating driver reports to asicmon. Structures only gain optional fields. */
#ifndef ASICMON_PROVIDER_API_H
#define ASICMON_PROVIDER_API_H

#include <linux/asicmon_health.h>
#include <linux/asicmon_netlink.h>

struct asicmon_device;
struct device;

/**
 * struct asicmon_provider_ops - what asicmon asks of a driver
 * @sample: fill one record for each of the device's metrics
 * @sample_tile: fill one record for each of a tile's metrics
 * @start_tile: make a clean tile ready for a holder
 * @stop_tile: halt a tile and its DMA; its window is unmapped by then. It may
 *             come for a tile that was never started
 * @scrub_tile: wipe all that the next holder could see of a stopped tile
 * @window_page: give the frame of the page at an offset in a tile's window. It
 *               runs in the holder's page faults, several at once, and the page
 *               must stay until @stop_tile
 * @reset: reset a tile, or with ASICMON_ALL_TILES the device; nobody holds it
 * @test_tile: test a tile that nobody holds; return the ASICMON_TEST_* that failed
 * @read_clock: read the counter that times jobs, as quickly as can be
 *
 * All are optional, may sleep and return 0 or a negative errno, and may be called
 * before asicmon_device_register() returns.
 *
 * The first two, and while a tracer listens @read_clock, are called about every
 * 100 ms, one at a time for each device, and never while it is runtime suspended.
 * A record left alone is unsupported, and a negative return makes every record of
 * the call an error.
 *
 * Of the others, @window_page apart, a tile has one at a time. A tile that cannot
 * be stopped, scrubbed or (but for -ENOMEM) started has failed, until it is reset.
 */
struct asicmon_provider_ops {
	int (*sample)(void *priv, struct asicmon_record *records);
	int (*sample_tile)(void *priv, unsigned int tile, struct asicmon_record *records);
	int (*start_tile)(void *priv, unsigned int tile);
	int (*stop_tile)(void *priv, unsigned int tile);
	int (*scrub_tile)(void *priv, unsigned int tile);
	int (*window_page)(void *priv, unsigned int tile, u64 offset, unsigned long *pfn);
	int (*reset)(void *priv, int tile);
	int (*test_tile)(void *priv, unsigned int tile);
	int (*read_clock)(void *priv, u64 *ticks);
};

/**
 * enum asicmon_fault - how bad a fault is
 * @ASICMON_FAULT_ERROR: it is counted, and work goes on
 * @ASICMON_FAULT_HUNG: it makes no progress; out of service until it is reset
 * @ASICMON_FAULT_FAILED: it cannot be trusted; out of service until it is reset
 */
enum asicmon_fault {
	ASICMON_FAULT_ERROR,
	ASICMON_FAULT_HUNG,
	ASICMON_FAULT_FAILED,
};

/**
 * struct asicmon_provider_info - a device to register; only @ops must outlive the call
 * @dev: the hardware, whose name becomes the id; NULL for a software device
 * @id: the id of a software device
 * @driver: the driver's name
 * @uuid: the vendor's UUID or serial, or NULL
 * @tile_count: from 1 to ASICMON_MAX_TILES; every tile starts idle
 * @metrics: the device's own metrics; a max_age_ms of 0 picks a default
 * @metric_count: entries in @metrics
 * @tile_metrics: each tile's own metrics
 * @tile_metric_count: entries in @tile_metrics
 * @ops: needs the operation for each kind of metric that the device has
 * @priv: passed to @ops
 * @window_size: of each tile's window, in whole pages that no two tiles share; or
 *               0. It needs the window_page, stop_tile and scrub_tile operations
 * @window_is_io: the windows are registers or device memory, and are not cached
 * @clock_hz: the nominal rate of the counter that read_clock reads; 0 without one
 * @clock_bits: its width, up to 64. It may wrap, but not within a second or a job
 */
struct asicmon_provider_info {
	struct device *dev;
	const char *id;
	const char *driver;
	const char *uuid;
	unsigned int tile_count;
	const struct asicmon_metric_desc *metrics;
	unsigned int metric_count;
	const struct asicmon_metric_desc *tile_metrics;
	unsigned int tile_metric_count;
	const struct asicmon_provider_ops *ops;
	void *priv;
	u64 window_size;
	bool window_is_io;
	u32 clock_hz;
	u32 clock_bits;
};

#define ASICMON_JOB_NAME_SIZE	32

/* It was cut short, or its result is not to be trusted. */
#define ASICMON_REPORT_FAILED	0x1
/* It moved memory, and computed nothing. */
#define ASICMON_REPORT_COPY	0x2
/* It is not the work of whoever holds the tile. */
#define ASICMON_REPORT_UNLEASED	0x4

/**
 * struct asicmon_job_report - a job that has run
 * @id: the correlation id that its submitter gave it, or 0
 * @name: what it did, of which ASICMON_JOB_NAME_SIZE - 1 bytes count; or NULL
 * @start: when it began: the device's counter, or without one ktime_get_ns()
 * @end: when it ended, likewise
 * @flags: ASICMON_REPORT_*
 */
struct asicmon_job_report {
	u64 id;
	const char *name;
	u64 start;
	u64 end;
	u32 flags;
};

struct asicmon_device *asicmon_device_register(const struct asicmon_provider_info *info);
void asicmon_device_unregister(struct asicmon_device *adev);
void asicmon_device_report_failure(struct asicmon_device *adev);
void asicmon_device_report_fault(struct asicmon_device *adev, int tile, enum asicmon_fault fault);
void asicmon_tile_set_activity(struct asicmon_device *adev, unsigned int tile,
			       enum asicmon_activity activity);
void asicmon_job_submitted(struct asicmon_device *adev, unsigned int tile, u64 id);
void asicmon_job_done(struct asicmon_device *adev, unsigned int tile,
		      const struct asicmon_job_report *job);

static inline void asicmon_record_set(struct asicmon_record *record, s64 value)
{
	record->value = value;
	record->status = ASICMON_STATUS_OK;
	record->reason = ASICMON_REASON_NONE;
}

static inline void asicmon_record_fail(struct asicmon_record *record, enum asicmon_status status,
				       enum asicmon_reason reason)
{
	record->value = 0;
	record->status = status;
	record->reason = reason;
}

#endif
