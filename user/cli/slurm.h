/* SPDX-License-Identifier: MIT */
/* The parts of `asicmon slurm`. */
#ifndef CLI_SLURM_H
#define CLI_SLURM_H

#include "common/text.h"

struct gres_options {
	const char *dir;
	const char *node; /* may be NULL, as may the sysroot */
	const char *sysroot;
	bool whole;
};

/* These two return the exit status. @name is the node's; @names, of devices, end with NULL. */
int slurm_write_gres(const struct gres_options *options, char *const *names);
int slurm_check_health(const char *name, char *const *names);

/* Appends " Cores=..." for the sockets that @cpus are on, unless that is all or none of them. */
void slurm_append_cores(struct text *out, const char *sysroot, const char *cpus);

#endif
