/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_SIM_H
#define ASICMON_SIM_H

#include <asicmon/provider.h>
#include <linux/completion.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "job.h"
#include "ring.h"

struct sim_device;

/* An idle tile has no thread and no timer, and no memory before its first use. */
struct sim_tile {
	struct sim_device *sim;
	/* Held for the whole of a job, whichever way it came. */
	struct mutex lock;
	atomic64_t jobs_completed;
	atomic64_t jobs_failed;

	/* A job from debugfs, and the bytes that hold its arguments while it runs. */
	void *memory;
	u32 memory_used;
	struct asicmon_job job;
	struct work_struct engine;
	struct completion done;
	int result;
	bool stop;

	/* From its holder's first touch until it is scrubbed. */
	void *window;
	/* Lets one page fault make the window. */
	struct mutex window_lock;
	struct ring_reader reader;
	/* How far into the window's memory its holder's jobs have reached. */
	u32 window_used;

	/* Injected. */
	bool hung;
	bool corrupt;
	bool heated;
	int celsius;
	u32 delay_us;
};

#define SIM_CLOCK_HZ	100000000
#define SIM_CLOCK_BITS	40

struct sim_clock {
	/* How far ahead of the host's it was at @since_ns. */
	s64 ahead_ns;
	u64 since_ns;
	s32 drift_ppm;
};

struct sim_device {
	/* NULL during registration. */
	struct asicmon_device *adev;
	struct dentry *file;
	bool leaving;

	/* Injected, under @inject_lock. */
	spinlock_t inject_lock;
	bool stuck;
	u32 leak_per_second;
	u64 leak_since_ns;
	struct sim_clock clock;

	u32 tile_count;
	struct sim_tile tiles[];
};

/* A job that has passed asicmon_sim_job_extent(), and where it runs. */
struct sim_run {
	struct sim_tile *tile;
	struct asicmon_job *job;
	void *memory;
	const bool *stop;
	/* It came through the window, from the tile's holder. */
	bool leased;
};

extern struct workqueue_struct *asicmon_sim_engines;

static inline void asicmon_sim_enter(struct sim_tile *tile, enum asicmon_activity activity)
{
	struct asicmon_device *adev = smp_load_acquire(&tile->sim->adev); /* See add_device(). */

	if (adev)
		asicmon_tile_set_activity(adev, tile - tile->sim->tiles, activity);
}

u32 asicmon_sim_job_extent(const struct asicmon_job *job, u32 memory_size);
bool asicmon_sim_execute(const struct sim_run *run);

void asicmon_sim_tile_init(struct sim_tile *tile, struct sim_device *sim);
void asicmon_sim_tile_fini(struct sim_tile *tile);
int asicmon_sim_tile_run(struct sim_tile *tile, struct asicmon_job_run *run);

#define SIM_WINDOW_SIZE PAGE_ALIGN(ASICMON_SIM_MEMORY_OFFSET + ASICMON_SIM_TILE_MEMORY)

void asicmon_sim_window_init(struct sim_tile *tile);
int asicmon_sim_window_page(void *priv, unsigned int index, u64 offset, unsigned long *pfn);
int asicmon_sim_stop_tile(void *priv, unsigned int index);
int asicmon_sim_scrub_tile(void *priv, unsigned int index);
int asicmon_sim_test_tile(void *priv, unsigned int index);

u64 asicmon_sim_ticks_at(struct sim_device *sim, u64 host_ns);
int asicmon_sim_read_clock(void *priv, u64 *ticks);
void asicmon_sim_set_drift(struct sim_device *sim, int ppm);
void asicmon_sim_set_offset(struct sim_device *sim, int ms);

int asicmon_sim_inject(struct sim_device *sim, int tile, const char *word, const char *number);
int asicmon_sim_reset(void *priv, int tile);
void asicmon_sim_add_leak(struct sim_device *sim, struct asicmon_record *memory_used);
void asicmon_sim_read_heat(struct sim_tile *tile, struct asicmon_record *hottest);

#endif
