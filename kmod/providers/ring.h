/* SPDX-License-Identifier: GPL-2.0-only */
/* The device's side of a job ring. No system call announces a job, so it polls. */
#ifndef ASICMON_PROVIDERS_RING_H
#define ASICMON_PROVIDERS_RING_H

#include <linux/asicmon_job.h>
#include <linux/delay.h>
#include <linux/ktime.h>
#include <linux/workqueue.h>

/* One job is often followed by another, so look closely for a while before resting a tick. */
#define RING_LINGER_NS	(2 * NSEC_PER_MSEC)
#define RING_PAUSE_US	50

static_assert(sizeof(struct asicmon_ring) <= ASICMON_SIM_MEMORY_OFFSET);

/* The holder can change the ring at any moment, so nothing in it is read twice or trusted. */
struct ring_reader {
	struct delayed_work work;
	struct workqueue_struct *queue;
	/* Returns 0, -EAGAIN to be asked again later, -EINVAL, or another errno to abort. */
	int (*run)(struct ring_reader *reader, struct asicmon_job *job);
	struct asicmon_ring *ring;
	u32 completed;
	bool stop;
};

static inline bool ring_run_next(struct ring_reader *reader)
{
	struct asicmon_ring *ring = reader->ring;
	struct asicmon_job *shared = &ring->jobs[reader->completed % ASICMON_RING_JOBS], job;
	/* Pairs with the holder's release, after which the job and its operands are there. */
	u32 queued = smp_load_acquire(&ring->submitted) - reader->completed;
	int err;

	if (!queued || queued > ASICMON_RING_JOBS)
		return false;
	job = *shared;
	/* Keeps the compiler from reading the shared job in place of the copy. */
	barrier();
	job.out_value = 0;
	job.out_start_ns = 0;
	job.out_end_ns = 0;
	err = reader->run(reader, &job);
	if (err == -EAGAIN)
		return false;

	shared->out_value = job.out_value;
	shared->out_start_ns = job.out_start_ns;
	shared->out_end_ns = job.out_end_ns;
	if (err)
		shared->out_status = err == -EINVAL ? ASICMON_JOB_INVALID : ASICMON_JOB_ABORTED;
	else
		shared->out_status = ASICMON_JOB_DONE;
	/* Pairs with the holder's acquire, after which it reads the results. */
	smp_store_release(&ring->completed, ++reader->completed);
	return true;
}

static inline void ring_poll(struct work_struct *work)
{
	struct ring_reader *reader = container_of(work, struct ring_reader, work.work);
	u64 linger_until_ns = 0;

	while (!READ_ONCE(reader->stop)) {
		if (ring_run_next(reader)) {
			linger_until_ns = ktime_get_ns() + RING_LINGER_NS;
			cond_resched();
		} else if (ktime_get_ns() < linger_until_ns) {
			usleep_range(RING_PAUSE_US, 2 * RING_PAUSE_US);
		} else {
			queue_delayed_work(reader->queue, &reader->work, 1);
			return;
		}
	}
}

static inline void ring_init(struct ring_reader *reader, struct workqueue_struct *queue,
			     int (*run)(struct ring_reader *reader, struct asicmon_job *job))
{
	INIT_DELAYED_WORK(&reader->work, ring_poll);
	reader->queue = queue;
	reader->run = run;
}

static inline void ring_start(struct ring_reader *reader, struct asicmon_ring *ring)
{
	reader->ring = ring;
	reader->completed = 0;
	reader->stop = false;
	queue_delayed_work(reader->queue, &reader->work, 1);
}

static inline void ring_stop(struct ring_reader *reader)
{
	WRITE_ONCE(reader->stop, true);
	cancel_delayed_work_sync(&reader->work);
}

#endif
