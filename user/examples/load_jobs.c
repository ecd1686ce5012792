// SPDX-License-Identifier: MIT
/* Jobs on fresh random input, each checked against the host's own result. */
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "kmod/providers/job.h"
#include "load_jobs.h"

#define SIDE 32
#define COPY_WORDS 4096
/* From 34 on, a factorial is 0 modulo 2^32. */
#define LAST_NONZERO_FACTORIAL 33

static int submit(struct load_tile *tile, struct asicmon_job_run *run)
{
	static uint64_t last_id;

	run->job.correlation_id = ++last_id;
	run->tile = tile->index;
	if (ioctl(tile->fd, ASICMON_JOB_RUN, run))
		return -errno;
	tile->busy_ns += run->job.out_end_ns - run->job.out_start_ns;
	return run->job.correlation_id == last_id ? 0 : -EBADMSG;
}

static int run_matmul(struct load_tile *tile, uint32_t size)
{
	struct operands {
		uint32_t a[SIDE][SIDE], b[SIDE][SIDE], out[SIDE][SIDE];
	} memory = {};
	struct asicmon_job_run run = {
		.job = { .opcode = ASICMON_JOB_MATMUL,
			 .repeat = size,
			 .rows = SIDE,
			 .count = SIDE,
			 .columns = SIDE,
			 .a = offsetof(struct operands, a),
			 .b = offsetof(struct operands, b),
			 .out = offsetof(struct operands, out) },
		.memory = (uintptr_t)&memory,
		.memory_size = sizeof(memory),
	};
	int err;

	arc4random_buf(&memory, offsetof(struct operands, out));
	err = submit(tile, &run);
	if (err)
		return err;

	for (int row = 0; row < SIDE; row++) {
		for (int column = 0; column < SIDE; column++) {
			uint32_t sum = 0;

			for (int i = 0; i < SIDE; i++)
				sum += memory.a[row][i] * memory.b[i][column];
			if (memory.out[row][column] != sum * size)
				return -EBADMSG;
		}
	}
	return 0;
}

static int run_copy(struct load_tile *tile, uint32_t size)
{
	uint32_t memory[2][COPY_WORDS] = {};
	struct asicmon_job_run run = {
		.job = { .opcode = ASICMON_JOB_COPY,
			 .repeat = size,
			 .count = sizeof(memory[0]),
			 .out = sizeof(memory[0]) },
		.memory = (uintptr_t)memory,
		.memory_size = sizeof(memory),
	};
	int err;

	arc4random_buf(memory[0], sizeof(memory[0]));
	err = submit(tile, &run);
	if (err)
		return err;
	return memcmp(memory[0], memory[1], sizeof(memory[0])) != 0 ? -EBADMSG : 0;
}

static int check_factorial(struct load_tile *tile, uint32_t operand)
{
	struct asicmon_job_run run = {
		.job = { .opcode = ASICMON_JOB_FACTORIAL, .repeat = 1, .count = operand },
	};
	uint32_t expected = 1;
	int err = submit(tile, &run);

	if (err)
		return err;
	for (uint32_t factor = 1; factor <= operand && expected; factor++)
		expected *= factor;
	return run.job.out_value == expected ? 0 : -EBADMSG;
}

/* A long job's result is always 0, which proves little, so a short one goes with it. */
static int run_factorial(struct load_tile *tile, uint32_t size)
{
	int err = check_factorial(tile, arc4random_uniform(LAST_NONZERO_FACTORIAL + 1));

	return err ? err : check_factorial(tile, size);
}

const struct load_job load_jobs[] = {
	{ "matmul", "asicmon_sim", 16, run_matmul },
	{ "copy", "asicmon_sim", 64, run_copy },
	{ "factorial", "asicmon_edu", 1000000, run_factorial },
	{},
};
