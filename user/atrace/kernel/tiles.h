/* SPDX-License-Identifier: MIT */
/* Turns the jobs and clock readings of cooperating devices, which are in ticks, into events. */
#ifndef ATRACE_KERNEL_TILES_H
#define ATRACE_KERNEL_TILES_H

#include "atrace/kernel/records.h"
#include "atrace/model/strings.h"
#include "atrace/record/recorder.h"

struct timed_device;

/* Zero it, and set the first two. */
struct tiles {
	struct recorder *recorder;
	int64_t shift_ns; /* from the kernel's clock to the launcher's */
	struct strings ids;
	VECTOR(struct timed_device) devices; /* by id */
};

void tiles_take_job(struct tiles *tiles, const struct kernel_job *job);
void tiles_take_clock(struct tiles *tiles, const struct kernel_clock *reading);

/* Whether some job has yet to get a reading of its clock on each side, or two after it. */
bool tiles_await_clocks(const struct tiles *tiles);

/* Writes the jobs that are left, as well as can be, and frees everything. */
void tiles_finish(struct tiles *tiles);

#endif
