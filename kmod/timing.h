/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_TIMING_H
#define ASICMON_TIMING_H

#include <linux/jiffies.h>
#include <linux/workqueue.h>

/*
 * Each device has its own work, so that one that blocks delays no other. They
 * all fall due on the same tick, so that many devices cost one wake-up.
 */
static inline void asicmon_schedule_next(struct delayed_work *work, unsigned int period_ms)
{
	unsigned long period = msecs_to_jiffies(period_ms);

	queue_delayed_work(system_freezable_wq, work, period - jiffies % period);
}

#endif
