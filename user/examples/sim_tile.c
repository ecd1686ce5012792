// SPDX-License-Identifier: MIT
#include "sim_tile.h"

#include <atrace.h>
#include <error.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE_MS 30000
#define NAP_US 200

struct asicmon_lease *sim_tile_lease(uint32_t tiles, const char *job)
{
	struct asicmon_request request = {
		.size = sizeof(request),
		.count = tiles,
		.kind = "sim",
		.job = job,
		.timeout_ms = PATIENCE_MS,
	};
	struct asicmon_lease *lease;
	struct asicmon *host;
	int err = asicmon_open(NULL, &host);

	if (err)
		error(EXIT_FAILURE, -err, "cannot open asicmon");
	if (asicmon_lease_request(host, &request, &lease))
		error(EXIT_FAILURE, 0, "no lease: %s", request.out_reason);
	asicmon_close(host);
	return lease;
}

void sim_tile_map(struct sim_tile *tile, struct asicmon_lease *lease, size_t index)
{
	size_t size = 0;
	void *window = NULL;

	if (asicmon_lease_map(lease, index, &window, &size) ||
	    size < ASICMON_SIM_MEMORY_OFFSET + ASICMON_SIM_TILE_MEMORY) {
		error(0, 0, "the lease has a tile that is lost, or is not a simulated one");
		exit(EXIT_FAILURE);
	}
	tile->ring = window;
	tile->memory = (char *)window + ASICMON_SIM_MEMORY_OFFSET;
	/* An earlier process under the same lease may have used the ring. */
	tile->submitted = tile->checked = tile->ring->submitted;
	sim_tile_wait(tile);
}

void sim_tile_submit(struct sim_tile *tile, struct asicmon_job job)
{
	atrace_region_begin("submit");
	job.correlation_id = atrace_correlation_new();
	atrace_correlate(job.correlation_id);
	job.repeat = 1;
	tile->ring->jobs[tile->submitted++ % ASICMON_RING_JOBS] = job;
	__atomic_store_n(&tile->ring->submitted, tile->submitted, __ATOMIC_RELEASE);
	atrace_region_end();
}

bool sim_tile_wait(struct sim_tile *tile)
{
	bool done = true;

	atrace_region_begin("wait");
	/* Spinning would work too, but a simulated tile needs the processor. */
	while (__atomic_load_n(&tile->ring->completed, __ATOMIC_ACQUIRE) != tile->submitted)
		usleep(NAP_US);
	for (; tile->checked != tile->submitted; tile->checked++) {
		const struct asicmon_job *job =
			&tile->ring->jobs[tile->checked % ASICMON_RING_JOBS];

		atrace_await(job->correlation_id);
		done &= job->out_status == ASICMON_JOB_DONE;
	}
	atrace_region_end();
	return done;
}
