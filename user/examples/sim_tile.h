/* SPDX-License-Identifier: MIT */
/* Drives a leased tile of the simulated device through its window, and tells atrace of its jobs. */
#ifndef EXAMPLES_SIM_TILE_H
#define EXAMPLES_SIM_TILE_H

#include <asicmon.h>
#include <linux/asicmon_job.h>

struct sim_tile {
	struct asicmon_ring *ring;
	void *memory; /* ASICMON_SIM_TILE_MEMORY bytes, from whose start a job's operands count */
	uint32_t submitted;
	uint32_t checked;
};

/* Takes a lease, or exits with the reason. */
struct asicmon_lease *sim_tile_lease(uint32_t tiles, const char *job);
/* Exits if the lease's tile number @index is not a simulated one. */
void sim_tile_map(struct sim_tile *tile, struct asicmon_lease *lease, size_t index);

/* At most ASICMON_RING_JOBS between waits. */
void sim_tile_submit(struct sim_tile *tile, struct asicmon_job job);
/* Waits for all that were submitted. False if one failed. */
bool sim_tile_wait(struct sim_tile *tile);

#endif
