/* SPDX-License-Identifier: MIT */
/* Each rank of a job gets a file of its own. */
#ifndef ATRACE_RECORD_RANK_PATH_H
#define ATRACE_RECORD_RANK_PATH_H

#include <stdbool.h>
#include <stdint.h>

/* "job.atrace" becomes "job.rank3.atrace". Free the result. */
char *rank_path(const char *path, int64_t rank);

/* Whether mpirun, srun or torchrun started this process as one of several. */
bool rank_from_environment(int64_t *rank, int64_t *world_size);

#endif
