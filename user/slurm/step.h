/* SPDX-License-Identifier: MIT */
/* A step of a job on this node, as the files of the plugin share it. */
#ifndef SLURM_STEP_H
#define SLURM_STEP_H

#include <asicmon.h>
#include <limits.h>
#include <slurm/spank.h>
#include <sys/types.h>

struct step {
	/* From plugstack.conf. */
	const char *dir;
	unsigned int timeout_s;
	bool quiet;

	uint32_t job_id, step_id;
	uid_t uid;
	char label[ASICMON_JOB_SIZE];
	char job_cgroup[PATH_MAX]; /* its folder; "" if Slurm makes none */
	uint64_t cgroup_id;

	struct asicmon *host;
	struct asicmon_lease *lease; /* NULL if the job has nothing of ours */
	char problem[512]; /* why its tasks may not run, or "" */
};

/* job_lease.c: joins the job's lease or takes it; or sets the problem. */
void job_lease_obtain(spank_t spank, struct step *step);
bool job_has_batch_step_here(const struct step *step);

/* environment.c: @lease is NULL for a job that has none. False if a variable was not set. */
bool environment_set(spank_t spank, const char *dir, const struct asicmon_lease_info *lease);

/* tally.c: what a lease's tiles do from now on. */
struct tally;

/* NULL if out of memory. */
struct tally *tally_start(struct asicmon *host, struct asicmon_lease *lease);
/* Frees @tally, and returns a sentence to free, or NULL. */
char *tally_finish(struct tally *tally, struct asicmon_lease *lease);

static inline bool starts_a_device(const struct asicmon_lease_info *lease, size_t tile)
{
	return !tile || lease->tiles[tile]->handle != lease->tiles[tile - 1]->handle;
}

#endif
