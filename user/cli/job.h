/* SPDX-License-Identifier: MIT */
/* The parts of `asicmon run`. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include <asicmon.h>
#include <limits.h>

#include "common/text.h"

struct job_cgroup {
	/* Where this process came from, if it made a cgroup and must remove it; else "". */
	char home[PATH_MAX];
	/* It is in a cgroup that was made for this job, by us or by whoever started us. */
	bool own;
};

/* Moves this process to a cgroup of its own if one can be had, and else leaves it. */
void job_cgroup_enter(struct job_cgroup *cgroup);
void job_cgroup_leave(const struct job_cgroup *cgroup);

/* Tells the job what it holds, through this process's environment. Says why it fails. */
int job_set_variables(const struct asicmon_lease_info *lease);

/* Follows the energy and memory of a lease's devices, if it has all their tiles. */
struct job_meter;

/* NULL, which the others accept, if it does not. */
struct job_meter *job_meter_new(struct asicmon *host, const struct asicmon_lease_info *lease);
void job_meter_free(struct job_meter *meter);
void job_meter_read(struct job_meter *meter);
/* Appends what is known of every device, each figure after a comma. */
void job_meter_append(const struct job_meter *meter, struct text *text);

/* From here until the job starts, a signal to end only interrupts, so that we can tidy up. */
void job_catch_signals(void);
/* That signal, or 0. */
int job_interruption(void);
/* Runs @command to its end, and returns the exit status to pass on. */
int job_supervise(char *const *command, struct asicmon_lease *lease, struct job_meter *meter);

#endif
