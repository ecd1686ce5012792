// SPDX-License-Identifier: MIT
/* The SPANK plugin. All its work is in slurmstepd, which is one process for a step on a node. */
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gres_dir.h"
#include "step.h"

#define DEFAULT_TIMEOUT_S 10
#define MAX_TIMEOUT_S 600

SPANK_PLUGIN(asicmon, 1)

static struct step step = { .dir = GRES_DEFAULT_DIR, .timeout_s = DEFAULT_TIMEOUT_S };
static struct tally *tally;
static uint32_t tasks_left;

static bool parse_option(const char *option)
{
	unsigned long seconds;
	char *end;

	if (!strcmp(option, "quiet")) {
		step.quiet = true;
		return true;
	}
	if (!strncmp(option, "dir=/", 5)) {
		step.dir = option + 4;
		return true;
	}
	if (strncmp(option, "timeout=", 8) != 0)
		return false;
	seconds = strtoul(option + 8, &end, 10);
	step.timeout_s = seconds;
	return option[8] && !*end && seconds <= MAX_TIMEOUT_S;
}

static void set_environment(spank_t spank)
{
	struct asicmon_lease_info *lease = NULL;

	if ((step.lease && asicmon_lease_query(step.lease, &lease)) ||
	    !environment_set(spank, step.dir, lease))
		snprintf(step.problem, sizeof(step.problem), "cannot set the job's variables");
	asicmon_lease_info_free(lease);
}

static void prepare(spank_t spank, int argc, char **argv)
{
	for (int i = 0; i < argc; i++) {
		if (parse_option(argv[i]))
			continue;
		snprintf(
			step.problem, sizeof(step.problem),
			"plugstack.conf has '%s'; the options are dir=/PATH, timeout=0..%d and quiet",
			argv[i], MAX_TIMEOUT_S);
		return;
	}
	/* One plugstack.conf serves a cluster, in which some nodes have no accelerators. */
	if (access(step.dir, F_OK))
		return;
	if (!step.job_id || spank_get_item(spank, S_JOB_STEPID, &step.step_id) ||
	    spank_get_item(spank, S_JOB_UID, &step.uid) ||
	    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &tasks_left)) {
		snprintf(step.problem, sizeof(step.problem),
			 "Slurm does not say whose job this is");
		return;
	}
	job_lease_obtain(spank, &step);
	if (!step.problem[0])
		set_environment(spank);
}

/* A batch script's totals cover the steps that it starts on its own node. */
static bool has_own_totals(void)
{
	return step.step_id == SLURM_EXTERN_CONT ||
	       (!step.quiet &&
		(step.step_id == SLURM_BATCH_SCRIPT || !job_has_batch_step_here(&step)));
}

/* A failure here would tell the user nothing, and could drain the node over one user's quota. */
int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	if (spank_remote(spank) != 1)
		return 0;
	spank_get_item(spank, S_JOB_ID, &step.job_id);
	prepare(spank, argc, argv);
	if (step.problem[0])
		slurm_info("asicmon: job %u: %s", step.job_id, step.problem);
	else if (step.lease && has_own_totals())
		tally = tally_start(step.host, step.lease);
	return 0;
}

/* This runs in the task, with the user's stderr. */
int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
	(void)spank, (void)argc, (void)argv;
	if (!step.problem[0])
		return 0;
	slurm_error("asicmon: %s", step.problem);
	return -1;
}

static void report(void (*say)(const char *format, ...))
{
	char *totals = tally_finish(tally, step.lease);

	tally = NULL;
	if (totals && step.step_id < SLURM_MAX_NORMAL_STEP_ID)
		say("asicmon: job %u.%u held %s", step.job_id, step.step_id, totals);
	else if (totals)
		say("asicmon: job %u held %s", step.job_id, totals);
	free(totals);
}

/* This is the last moment at which the user can be told anything. */
int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
	(void)spank, (void)argc, (void)argv;
	if (tally && step.step_id != SLURM_EXTERN_CONT && !--tasks_left)
		report(slurm_spank_log);
	return 0;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
	(void)spank, (void)argc, (void)argv;
	if (tally)
		report(slurm_info);
	asicmon_lease_close(step.lease);
	asicmon_close(step.host);
	step.lease = NULL;
	step.host = NULL;
	return 0;
}
