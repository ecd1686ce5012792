/* SPDX-License-Identifier: MIT */
/*
 * What the eBPF programs send to the launcher. Each record stands alone, so any may be dropped.
 *
 * Times are CLOCK_MONOTONIC of the initial time namespace, ids are those of the recorder's PID
 * namespace, and text ends with a NUL.
 */
#ifndef ATRACE_KERNEL_RECORDS_H
#define ATRACE_KERNEL_RECORDS_H

#include <linux/types.h>

#define KERNEL_COMM_SIZE 16
#define KERNEL_NAME_SIZE 32
#define KERNEL_DEVICE_SIZE 64

/* Why a thread left its CPU. */
enum pause_reason {
	PAUSE_OTHER,
	PAUSE_PREEMPTED,
	PAUSE_NEW, /* it had not run yet */
	PAUSE_LOCK,
	PAUSE_FUTEX, /* a condition, a semaphore, a join, or a lock that looks like one */
	PAUSE_SLEEP,
	PAUSE_POLL,
	PAUSE_IOCTL,
	PAUSE_CHILD,
	PAUSE_IO,
	PAUSE_STOPPED,
	PAUSE_REASONS,
};

enum kernel_record_type {
	KERNEL_PAUSE = 1,
	KERNEL_IOCTL,
	KERNEL_FENCE,
	KERNEL_FENCE_WAIT,
	KERNEL_JOB,
	KERNEL_CLOCK,
};

struct kernel_header {
	__u32 type;
	__u32 cpu;
	__u32 pid;
	__u32 tid;
	__u64 time; /* when what it describes was over */
};

enum waker_kind {
	WAKER_UNKNOWN,
	WAKER_THREAD,
	WAKER_TIMER,
	WAKER_INTERRUPT,
};

/* A thread ran from @on, was blocked from @off, and was ready from @ready until it ran again. */
struct kernel_pause {
	struct kernel_header header; /* @cpu is where it ran from @on */
	__u64 on, off, ready;
	__u64 done; /* the time of the job or fence whose end woke it, or 0 */
	__u32 waker_pid, waker_tid; /* 0 unless a traced thread woke it */
	__u32 reason;
	__u32 waker_kind;
	char name[KERNEL_COMM_SIZE];
	char waker[KERNEL_COMM_SIZE];
	char rival[KERNEL_COMM_SIZE]; /* who had the CPU longest while it was ready; "" if nobody */
};

struct kernel_ioctl {
	struct kernel_header header;
	__u64 start;
	__u32 command;
	__s32 result;
	char file[KERNEL_NAME_SIZE];
};

/* From a thread's making a fence until its signal, or from the start of a wait for it to the end. */
struct kernel_fence {
	struct kernel_header header;
	__u64 start;
	__u64 context, seqno;
	char file[KERNEL_NAME_SIZE]; /* of the ioctl in progress at @start, or "" */
};

/* The records that a thread is in the middle of. The launcher ends the first when it stops. */
struct kernel_thread {
	struct kernel_pause pause;
	struct kernel_ioctl ioctl;
	__u64 fence_wait_start;
};

#define KERNEL_JOB_FAILED 0x1
#define KERNEL_JOB_COPY 0x2

/* Its @tid is 0, like @submitted, unless it came by a system call. */
struct kernel_job {
	struct kernel_header header;
	__u64 submitted;
	__u64 id, lease;
	__u64 start, end; /* ticks of the device's clock, or the host's time if @clock_hz is 0 */
	__u32 clock_hz;
	__u32 tile;
	__u32 flags;
	__u32 reserved;
	char name[KERNEL_NAME_SIZE];
	char device[KERNEL_DEVICE_SIZE];
};

/* A device's clock read @ticks at some time from @before to the header's. */
struct kernel_clock {
	struct kernel_header header;
	__u64 before;
	__u64 ticks;
	__u32 clock_hz, clock_bits;
	char device[KERNEL_DEVICE_SIZE];
};

#endif
