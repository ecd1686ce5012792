// SPDX-License-Identifier: GPL-2.0-only
/* A simulated tile, and the jobs that root gives it through debugfs. */
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "sim.h"

static void run_engine(struct work_struct *work)
{
	struct sim_tile *tile = container_of(work, struct sim_tile, engine);
	const struct sim_run run = { tile, &tile->job, tile->memory, &tile->stop };

	tile->result = asicmon_sim_execute(&run) ? 0 : -ENODEV;
	complete(&tile->done);
}

/* The engine runs from a private copy, which nobody can change after the check. */
static int load_program(struct sim_tile *tile, const struct asicmon_job_run *run)
{
	asicmon_sim_enter(tile, ASICMON_ACTIVITY_PROGRAM_LOAD);
	tile->job = run->job;
	if (!asicmon_sim_job_extent(&tile->job, run->memory_size))
		return -EINVAL;
	if (!tile->memory)
		tile->memory = vmalloc_user(ASICMON_SIM_TILE_MEMORY);
	return tile->memory ? 0 : -ENOMEM;
}

static int load_arguments(struct sim_tile *tile, const struct asicmon_job_run *run)
{
	asicmon_sim_enter(tile, ASICMON_ACTIVITY_ARGUMENT_LOAD);
	WRITE_ONCE(tile->memory_used, run->memory_size);
	if (copy_from_user(tile->memory, u64_to_user_ptr(run->memory), run->memory_size))
		return -EFAULT;
	return 0;
}

static int execute(struct sim_tile *tile)
{
	asicmon_sim_enter(tile, ASICMON_ACTIVITY_IDLE);
	WRITE_ONCE(tile->stop, false);
	reinit_completion(&tile->done);
	asicmon_job_submitted(tile->sim->adev, tile - tile->sim->tiles, tile->job.correlation_id);
	queue_work(asicmon_sim_engines, &tile->engine);
	if (!wait_for_completion_interruptible(&tile->done))
		return tile->result;

	WRITE_ONCE(tile->stop, true);
	cancel_work_sync(&tile->engine);
	return -EINTR;
}

static int save_state(struct sim_tile *tile, struct asicmon_job_run *run)
{
	asicmon_sim_enter(tile, ASICMON_ACTIVITY_CHECKPOINT);
	run->job = tile->job;
	if (copy_to_user(u64_to_user_ptr(run->memory), tile->memory, run->memory_size))
		return -EFAULT;
	return 0;
}

int asicmon_sim_tile_run(struct sim_tile *tile, struct asicmon_job_run *run)
{
	int err;

	if (mutex_lock_interruptible(&tile->lock))
		return -EINTR;
	err = load_program(tile, run) ?: load_arguments(tile, run) ?: execute(tile) ?:
	      save_state(tile, run);
	atomic64_inc(err ? &tile->jobs_failed : &tile->jobs_completed);
	WRITE_ONCE(tile->memory_used, 0);
	asicmon_sim_enter(tile, ASICMON_ACTIVITY_IDLE);
	mutex_unlock(&tile->lock);
	return err;
}

void asicmon_sim_tile_init(struct sim_tile *tile, struct sim_device *sim)
{
	tile->sim = sim;
	mutex_init(&tile->lock);
	INIT_WORK(&tile->engine, run_engine);
	init_completion(&tile->done);
	asicmon_sim_window_init(tile);
}

void asicmon_sim_tile_fini(struct sim_tile *tile)
{
	/* The engine may not have returned yet from waking its submitter. */
	cancel_work_sync(&tile->engine);
	vfree(tile->memory);
	/* A hung tile was never scrubbed. */
	vfree(tile->window);
	mutex_destroy(&tile->lock);
}
