// SPDX-License-Identifier: GPL-2.0-only
/* What a simulated tile computes. Operands only ever give values, never addresses. */
#include <linux/ktime.h>
#include <linux/sched.h>

#include "sim.h"

#define MAX_SHIFT	31
#define MAX_NAP_US	10000

static const char *const job_names[] = {
	[ASICMON_JOB_MATMUL] = "matmul",
	[ASICMON_JOB_COPY] = "copy",
	[ASICMON_JOB_MATMUL_TRANSPOSED] = "matmul_transposed",
	[ASICMON_JOB_SUBTRACT] = "subtract",
	[ASICMON_JOB_SHIFT] = "shift",
	[ASICMON_JOB_RELU] = "relu",
};

/* The engine calls this often, so that it yields the CPU and stops promptly. */
static bool may_continue(const struct sim_run *run)
{
	cond_resched();
	return !READ_ONCE(*run->stop) && !READ_ONCE(run->tile->hung) &&
	       !READ_ONCE(run->tile->sim->leaving);
}

static bool multiply(const struct sim_run *run)
{
	const struct asicmon_job *job = run->job;
	const u32 *a = run->memory + job->a, *b = run->memory + job->b;
	bool transposed = job->opcode == ASICMON_JOB_MATMUL_TRANSPOSED;
	u32 row_step = transposed ? 1 : job->count, step = transposed ? job->rows : 1;
	u32 *out = run->memory + job->out;

	for (u32 row = 0; row < job->rows; row++) {
		for (u32 column = 0; column < job->columns; column++) {
			u32 sum = 0;

			for (u32 i = 0; i < job->count; i++)
				sum += a[row * row_step + i * step] * b[i * job->columns + column];
			out[row * job->columns + column] += sum;
		}
		if (!may_continue(run))
			return false;
	}
	return true;
}

static void map_elements(const struct sim_run *run)
{
	const struct asicmon_job *job = run->job;
	const s32 *a = run->memory + job->a;
	u32 *out = run->memory + job->out;

	for (u32 i = 0; i < job->count; i++) {
		if (job->opcode == ASICMON_JOB_SUBTRACT)
			out[i] = a[i] - ((const u32 *)(run->memory + job->b))[i];
		else if (job->opcode == ASICMON_JOB_SHIFT)
			out[i] = a[i] >> job->columns;
		else
			out[i] = max(a[i], 0);
	}
}

static bool run_once(const struct sim_run *run)
{
	const struct asicmon_job *job = run->job;

	if (job->opcode == ASICMON_JOB_MATMUL || job->opcode == ASICMON_JOB_MATMUL_TRANSPOSED)
		return multiply(run);
	if (job->opcode == ASICMON_JOB_COPY)
		memmove(run->memory + job->out, run->memory + job->a, job->count);
	else
		map_elements(run);
	return may_continue(run);
}

static bool dawdle(const struct sim_run *run)
{
	u64 delay_us = READ_ONCE(run->tile->delay_us);
	ktime_t until = ktime_add_us(run->job->out_start_ns, delay_us);

	for (s64 left_us = delay_us; left_us > 0; left_us = ktime_us_delta(until, ktime_get())) {
		unsigned long nap_us = min_t(s64, left_us, MAX_NAP_US);

		usleep_range(nap_us, nap_us + 1);
		if (!may_continue(run))
			return false;
	}
	return true;
}

static void report(const struct sim_run *run, bool finished)
{
	struct sim_device *sim = run->tile->sim;
	struct asicmon_device *adev = smp_load_acquire(&sim->adev); /* See add_device(). */
	const struct asicmon_job *job = run->job;
	const struct asicmon_job_report report = {
		.id = job->correlation_id,
		.name = job_names[job->opcode],
		.start = asicmon_sim_ticks_at(sim, job->out_start_ns),
		.end = asicmon_sim_ticks_at(sim, job->out_end_ns),
		.flags = (finished ? 0 : ASICMON_REPORT_FAILED) |
			 (job->opcode == ASICMON_JOB_COPY ? ASICMON_REPORT_COPY : 0) |
			 (run->leased ? 0 : ASICMON_REPORT_UNLEASED),
	};

	if (adev)
		asicmon_job_done(adev, run->tile - sim->tiles, &report);
}

/* False if the job was cut short. Needs the tile's lock. */
bool asicmon_sim_execute(const struct sim_run *run)
{
	struct asicmon_job *job = run->job;
	bool running;

	asicmon_sim_enter(run->tile, ASICMON_ACTIVITY_EXEC);
	job->out_start_ns = ktime_get_ns();
	running = dawdle(run);
	for (u32 i = 0; running && i < job->repeat; i++)
		running = run_once(run);
	if (READ_ONCE(run->tile->corrupt))
		*(u8 *)(run->memory + job->out) ^= 1;
	job->out_end_ns = ktime_get_ns();
	asicmon_sim_enter(run->tile, running ? ASICMON_ACTIVITY_IDLE : ASICMON_ACTIVITY_QUIESCE);
	report(run, running);
	return running;
}

/* Where an operand ends, or past any memory if it is empty or misaligned. */
static u64 end_of(u32 offset, u64 count, u32 element_size)
{
	if (!count || count > U32_MAX || !IS_ALIGNED(offset, sizeof(u32)))
		return U64_MAX;
	return offset + count * element_size;
}

static u64 reach(const struct asicmon_job *job)
{
	u32 size = job->opcode == ASICMON_JOB_COPY ? 1 : sizeof(u32);
	u64 a_and_out = max(end_of(job->a, job->count, size), end_of(job->out, job->count, size));

	switch (job->opcode) {
	case ASICMON_JOB_MATMUL:
	case ASICMON_JOB_MATMUL_TRANSPOSED:
		return max3(end_of(job->a, (u64)job->rows * job->count, size),
			    end_of(job->b, (u64)job->count * job->columns, size),
			    end_of(job->out, (u64)job->rows * job->columns, size));
	case ASICMON_JOB_SUBTRACT:
		return max(a_and_out, end_of(job->b, job->count, size));
	case ASICMON_JOB_SHIFT:
		return job->columns <= MAX_SHIFT ? a_and_out : U64_MAX;
	case ASICMON_JOB_COPY:
	case ASICMON_JOB_RELU:
		return a_and_out;
	default:
		return U64_MAX;
	}
}

/* How much of the memory a job reaches into, or 0 if it is not valid. */
u32 asicmon_sim_job_extent(const struct asicmon_job *job, u32 memory_size)
{
	u64 end = reach(job);

	if (!job->repeat || memory_size > ASICMON_SIM_TILE_MEMORY || end > memory_size)
		return 0;
	return end;
}
