/* SPDX-License-Identifier: MIT */
/* Who a process is, from proc. Its owner chooses the command and may choose the cgroup's name. */
#ifndef COMMON_IDENTITY_H
#define COMMON_IDENTITY_H

#include <stdint.h>
#include <sys/types.h>

#define IDENTITY_JOB_SIZE 24

struct identity {
	uint64_t start_ticks; /* with the boot, tells it from others that had its pid; or 0 */
	int64_t uid; /* real; -1 if unknown */
	char command[64]; /* "" if unknown, as is the cgroup */
	char cgroup[1024]; /* its path in the unified hierarchy, else in the memory one */
};

/* @sysroot is "" for the live system. What cannot be read, as after an exit, stays unknown. */
void identity_read(const char *sysroot, pid_t pid, struct identity *identity);

/* The id of this boot, or "". */
void identity_read_boot(const char *sysroot, char *boot, size_t size);
/* Returns @job, filled with the id of the Slurm job that @cgroup belongs to, or empty. */
const char *identity_job(const char *cgroup, char job[IDENTITY_JOB_SIZE]);

#endif
