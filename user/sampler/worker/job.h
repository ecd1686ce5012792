/* SPDX-License-Identifier: MIT */
/* A device in a worker, and what the sampler has been told about it. */
#ifndef WORKER_JOB_H
#define WORKER_JOB_H

#include <sys/queue.h>

#include "asimov/runtime/host.h"
#include "sampler/channel.h"

enum job_state {
	JOB_IDLE,
	JOB_QUEUED,
	JOB_RUNNING,
};

struct job {
	TAILQ_ENTRY(job) all_link;
	TAILQ_ENTRY(job) state_link; /* among those queued, or those running */
	enum job_state state;
	bool removed; /* while running: freed when the sample ends or is abandoned */
	bool processes_due; /* for the next sample */
	bool with_processes; /* for the one that is running */
	uint64_t started_ns;

	uint32_t slot;
	const struct asimov_description *description;
	struct asimov_instance *instance;
	struct section *kernel_section; /* NULL unless the module has the device */
	uint32_t tile_count;
	uint32_t record_count;

	bool reported;
	uint32_t revision;
	uint8_t *rule_states;
	/* Hashes of the details, 0 for none: the device's records, then each child's. */
	uint64_t *details;
	char uuid[ASICMON_UUID_SIZE];
};

struct job *job_new(struct asimov_module *module, const char *sysroot, uint32_t slot,
		    const struct asimov_device *device);
void job_free(struct job *job);
/* Queues the results of the sample that just ended. */
void job_report(struct job *job, struct channel *channel);

#endif
