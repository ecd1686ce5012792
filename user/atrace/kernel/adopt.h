/* SPDX-License-Identifier: MIT */
/* Tells the probes what was there before them: processes, their children, and their leases. */
#ifndef ATRACE_KERNEL_ADOPT_H
#define ATRACE_KERNEL_ADOPT_H

#include "atrace/kernel/probes.h"

void adopt_family(struct probes *probes, pid_t pid);
/* The probes know a cgroup's threads when they see them, so this is for the leases alone. */
void adopt_cgroup(struct probes *probes, const char *folder);

#endif
