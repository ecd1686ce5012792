/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * How root gives asicmon_sim and asicmon_edu a job with no lease, for
 * demonstrations and tests. It is not a stable interface.
 */
#ifndef ASICMON_PROVIDERS_JOB_H
#define ASICMON_PROVIDERS_JOB_H

#include <linux/asicmon_job.h>
#include <linux/ioctl.h>

/**
 * struct asicmon_job_run - ASICMON_JOB_RUN: run a job and sleep until it ends
 * @job: what to run
 * @memory: pointer to what the job sees as tile memory, which is loaded before
 *          the job and stored back after it, apart from any holder's window
 * @memory_size: its size; every operand must lie within it
 * @tile: where to run
 *
 * An ioctl on the device's file in debugfs, under the driver's name. It fails
 * with EINVAL for a bad job, EINTR on a signal and ENODEV if the device leaves.
 */
struct asicmon_job_run {
	struct asicmon_job job;
	__aligned_u64 memory;
	__u32 memory_size;
	__u32 tile;
};

#define ASICMON_JOB_RUN _IOWR(0xA7, 0xf0, struct asicmon_job_run)

#endif
