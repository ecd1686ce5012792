/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * The window of a tile of asicmon_sim or asicmon_edu. To run a job:
 *
 *  1. Put its operands in the tile's memory, and the job in
 *     jobs[submitted % ASICMON_RING_JOBS].
 *  2. Store submitted + 1 with release ordering. At most ASICMON_RING_JOBS may
 *     be outstanding; they run in order.
 *  3. Load completed with acquire ordering until it has passed the job, then
 *     read the job's out_status and its results.
 *
 * A window starts as zeros, and both counters wrap.
 */
#ifndef _UAPI_LINUX_ASICMON_JOB_H
#define _UAPI_LINUX_ASICMON_JOB_H

#include <linux/types.h>

#define ASICMON_RING_JOBS 32

/* Where a simulated tile's memory lies in its window. An edu tile has none. */
#define ASICMON_SIM_MEMORY_OFFSET	4096
#define ASICMON_SIM_TILE_MEMORY		(256 * 1024)

/* Matrices are row-major, of 32-bit integers that wrap, so signed and fixed point work too. */
enum asicmon_job_opcode {
	/* sim: out += a * b, where a is @rows by @count and b is @count by @columns. */
	ASICMON_JOB_MATMUL = 1,
	/* sim: copy @count bytes from a to out. */
	ASICMON_JOB_COPY,
	/* edu: @out_value is the factorial of @count, modulo 2^32; @repeat must be 1. */
	ASICMON_JOB_FACTORIAL,
	/* sim: as MATMUL, but a is stored transposed, @count by @rows. */
	ASICMON_JOB_MATMUL_TRANSPOSED,
	/* sim: out = a - b, on @count elements. */
	ASICMON_JOB_SUBTRACT,
	/* sim: out = a >> @columns, keeping the sign, on @count elements; at most 31. */
	ASICMON_JOB_SHIFT,
	/* sim: out = max(a, 0), on @count signed elements. */
	ASICMON_JOB_RELU,
};

enum asicmon_job_status {
	ASICMON_JOB_DONE = 1,
	/* An unknown opcode, a size of 0, or an operand outside the tile's memory. */
	ASICMON_JOB_INVALID,
	/* The tile stopped or failed before the job was done. */
	ASICMON_JOB_ABORTED,
};

/**
 * struct asicmon_job - one job
 * @correlation_id: the submitter's name for the job, which its trace event carries
 * @opcode: enum asicmon_job_opcode
 * @repeat: how many times to do it; at least 1
 * @rows: as the opcode says, like @count and @columns
 * @count: as the opcode says
 * @columns: as the opcode says
 * @a: offset in tile memory, a multiple of 4 like @b and @out
 * @b: offset in tile memory
 * @out: offset in tile memory
 * @out_value: a result that needs no memory
 * @out_start_ns: when execution began, on CLOCK_MONOTONIC
 * @out_end_ns: when it ended
 * @out_status: enum asicmon_job_status
 * @reserved: zero
 */
struct asicmon_job {
	__aligned_u64 correlation_id;
	__u32 opcode;
	__u32 repeat;
	__u32 rows;
	__u32 count;
	__u32 columns;
	__u32 a;
	__u32 b;
	__u32 out;
	__aligned_u64 out_value;
	__aligned_u64 out_start_ns;
	__aligned_u64 out_end_ns;
	__u32 out_status;
	__u32 reserved[7];
};

/**
 * struct asicmon_ring - the start of a window
 * @submitted: jobs that the holder has queued. The tile ignores a value more
 *             than ASICMON_RING_JOBS ahead of its own count
 * @reserved1: zero
 * @completed: jobs that the tile has finished; it never reads this back
 * @reserved2: zero
 * @jobs: the queue
 */
struct asicmon_ring {
	__u32 submitted;
	__u32 reserved1[15];
	__u32 completed;
	__u32 reserved2[15];
	struct asicmon_job jobs[ASICMON_RING_JOBS];
};

#endif
