// SPDX-License-Identifier: GPL-2.0-only
/* A simulated tile under a lease: its window, the jobs in it, and its self-test. */
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "sim.h"

#define TEST_SIDE 16

static struct sim_tile *tile_at(void *priv, unsigned int index)
{
	struct sim_device *sim = priv;

	return &sim->tiles[index];
}

static int run_from_ring(struct ring_reader *reader, struct asicmon_job *job)
{
	struct sim_tile *tile = container_of(reader, struct sim_tile, reader);
	const struct sim_run run = {
		tile, job, tile->window + ASICMON_SIM_MEMORY_OFFSET, &reader->stop, true
	};
	int err = -EINVAL;
	u32 extent;

	/* A job from debugfs may be long, and must not keep the tile from stopping. */
	if (!mutex_trylock(&tile->lock))
		return -EAGAIN;
	asicmon_sim_enter(tile, ASICMON_ACTIVITY_PROGRAM_LOAD);
	extent = asicmon_sim_job_extent(job, ASICMON_SIM_TILE_MEMORY);
	if (extent) {
		WRITE_ONCE(tile->window_used, max(tile->window_used, extent));
		err = asicmon_sim_execute(&run) ? 0 : -EIO;
	}
	atomic64_inc(err ? &tile->jobs_failed : &tile->jobs_completed);
	asicmon_sim_enter(tile, ASICMON_ACTIVITY_IDLE);
	mutex_unlock(&tile->lock);
	return err;
}

void asicmon_sim_window_init(struct sim_tile *tile)
{
	mutex_init(&tile->window_lock);
	ring_init(&tile->reader, asicmon_sim_engines, run_from_ring);
}

/* The first touch brings the tile to life, so a lease that is never mapped costs nothing. */
int asicmon_sim_window_page(void *priv, unsigned int index, u64 offset, unsigned long *pfn)
{
	struct sim_tile *tile = tile_at(priv, index);
	int err = -ENOMEM;

	mutex_lock(&tile->window_lock);
	if (!tile->window) {
		tile->window = __vmalloc(SIM_WINDOW_SIZE, GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
		if (tile->window)
			ring_start(&tile->reader, tile->window);
	}
	if (tile->window) {
		*pfn = vmalloc_to_pfn(tile->window + offset);
		err = 0;
	}
	mutex_unlock(&tile->window_lock);
	return err;
}

int asicmon_sim_stop_tile(void *priv, unsigned int index)
{
	struct sim_tile *tile = tile_at(priv, index);

	ring_stop(&tile->reader);
	return READ_ONCE(tile->hung) ? -ETIMEDOUT : 0;
}

int asicmon_sim_scrub_tile(void *priv, unsigned int index)
{
	struct sim_tile *tile = tile_at(priv, index);

	vfree(tile->window);
	tile->window = NULL;
	WRITE_ONCE(tile->window_used, 0);
	return 0;
}

static bool passes(struct sim_tile *tile, void *memory, struct asicmon_job *job, u32 bytes)
{
	static const bool never;
	const struct sim_run run = { tile, job, memory, &never };

	return asicmon_sim_execute(&run) && !memcmp(memory + job->a, memory + job->out, bytes);
}

/* Copies one half of the memory to the other, then multiplies by the identity. */
static int run_tests(struct sim_tile *tile, u32 *memory)
{
	const u32 half = ASICMON_SIM_TILE_MEMORY / 2, matrix = TEST_SIDE * TEST_SIDE * sizeof(u32);
	struct asicmon_job job = {
		.opcode = ASICMON_JOB_COPY, .repeat = 1, .count = half, .out = half,
	};
	u32 *identity = memory + half / sizeof(u32);
	int failed = 0;

	for (u32 i = 0; i < half / sizeof(u32); i++)
		memory[i] = i * 0x9e3779b9;
	if (!passes(tile, memory, &job, half))
		failed |= ASICMON_TEST_MEMORY;

	memset(identity, 0, 2 * matrix);
	for (u32 i = 0; i < TEST_SIDE; i++)
		identity[i * TEST_SIDE + i] = 1;
	job = (struct asicmon_job) {
		.opcode = ASICMON_JOB_MATMUL, .repeat = 1, .b = half, .out = half + matrix,
		.rows = TEST_SIDE, .count = TEST_SIDE, .columns = TEST_SIDE,
	};
	if (!passes(tile, memory, &job, matrix))
		failed |= ASICMON_TEST_COMPUTE;
	return failed;
}

int asicmon_sim_test_tile(void *priv, unsigned int index)
{
	struct sim_tile *tile = tile_at(priv, index);
	u32 *memory = vzalloc(ASICMON_SIM_TILE_MEMORY);
	int ret = -EINTR;

	if (!memory)
		return -ENOMEM;
	if (!mutex_lock_interruptible(&tile->lock)) {
		ret = run_tests(tile, memory);
		asicmon_sim_enter(tile, ASICMON_ACTIVITY_IDLE);
		mutex_unlock(&tile->lock);
	}
	vfree(memory);
	return ret;
}
