/* SPDX-License-Identifier: MIT */
/* From what Slurm says that it granted to the names of tiles and devices. */
#ifndef SLURM_GRANT_H
#define SLURM_GRANT_H

#include <stdbool.h>
#include <stddef.h>

#include "gres_dir.h"

#define GRANT_MAX_NAMES (2 * GRES_MAX_UNITS)

/* One filled with zeros is empty. */
struct grant {
	size_t count;
	char *names[GRANT_MAX_NAMES + 1]; /* up to a NULL */
	char problem[512];
};

/*
 * Adds what @detail, such as "tile:sim:3(IDX:0-1,4),nic:1(CNT:1)", stands for in @dir.
 * Resources that have no folder there are somebody else's. False, with the problem
 * set, if it cannot.
 */
bool grant_read(struct grant *grant, const char *dir, const char *detail);
void grant_clear(struct grant *grant);

#endif
