// SPDX-License-Identifier: GPL-2.0-only
/* Tells tracers of jobs, and of the clocks that time them. Fitting a clock is the tracer's work. */
#include <asicmon/provider.h>
#include <linux/export.h>
#include <linux/ktime.h>

#include "device.h"
#include "stock.h"
#include "trace.h"

#define CREATE_TRACE_POINTS
#include <trace/events/asicmon.h>

/* An interrupt or a preemption can fall inside any one reading, but seldom inside all. */
#define CLOCK_TRIES 4

/* Gives the narrowest of a few brackets of the host's clock around the device's. May sleep. */
void asicmon_trace_clock(struct asicmon_device *adev)
{
	const struct asicmon_stock *stock = adev->stock;
	u64 best_before = 0, best_ticks = 0, best_after = U64_MAX;

	if (!adev->clock_hz || !trace_asicmon_clock_enabled())
		return;
	for (int try = 0; try < CLOCK_TRIES; try++) {
		u64 before = ktime_get_ns(), ticks, after;

		if (stock->ops->read_clock(stock->priv, &ticks))
			return;
		after = ktime_get_ns();
		if (after - before < best_after - best_before) {
			best_before = before;
			best_ticks = ticks;
			best_after = after;
		}
	}
	trace_asicmon_clock(adev->info.id, best_before, best_ticks, best_after, adev->clock_hz,
			    adev->clock_bits);
}

static u64 lease_of(const struct asicmon_device *adev, unsigned int tile)
{
	return READ_ONCE(adev->stock->slots[tile].lease_id);
}

/**
 * asicmon_job_submitted() - say that the calling task has queued a job
 * @adev: a registered device
 * @tile: where the job will run
 * @id: as asicmon_job_done() will give it
 *
 * Only for jobs that come by a system call. Call it before the job can end.
 *
 * Context: the submitter's; it does not sleep.
 */
void asicmon_job_submitted(struct asicmon_device *adev, unsigned int tile, u64 id)
{
	if (trace_asicmon_job_submit_enabled() && !WARN_ON_ONCE(tile >= adev->tile_count))
		trace_asicmon_job_submit(adev->info.id, tile, lease_of(adev, tile), id);
}
EXPORT_SYMBOL_GPL(asicmon_job_submitted);

/**
 * asicmon_job_done() - say that a job has run
 * @adev: a registered device
 * @tile: where it ran
 * @job: what it was, and when
 *
 * Call it before the submitter can learn that the job is done.
 *
 * Context: any but NMI.
 */
void asicmon_job_done(struct asicmon_device *adev, unsigned int tile,
		      const struct asicmon_job_report *job)
{
	unsigned long flags;

	if (!trace_asicmon_job_done_enabled() || WARN_ON_ONCE(tile >= adev->tile_count))
		return;
	/* An eBPF program misses the event of an interrupt that arrives while it runs. */
	local_irq_save(flags);
	trace_asicmon_job_done(adev->info.id, tile,
			       job->flags & ASICMON_REPORT_UNLEASED ? 0 : lease_of(adev, tile),
			       job->id, job->name ?: "job", job->start, job->end, adev->clock_hz,
			       job->flags);
	local_irq_restore(flags);
}
EXPORT_SYMBOL_GPL(asicmon_job_done);
