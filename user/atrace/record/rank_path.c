// SPDX-License-Identifier: MIT
#include "atrace/record/rank_path.h"

#include <inttypes.h>
#include <stdio.h>

#include "atrace/model/memory.h"
#include "common/array.h"
#include "common/parse.h"

char *rank_path(const char *path, int64_t rank)
{
	const char *name = basename(path), *dot = strrchr(name, '.');
	int stem = dot && dot > name ? (size_t)(dot - path) : strlen(path);
	char *result;

	if (asprintf(&result, "%.*s.rank%" PRId64 "%s", stem, path, rank, path + stem) < 0)
		out_of_memory();
	return result;
}

bool rank_from_environment(int64_t *rank, int64_t *world_size)
{
	/* The innermost launcher first: any of the others may run under Slurm. */
	static const char *const variables[][2] = {
		{ "RANK", "WORLD_SIZE" },
		{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
		{ "PMI_RANK", "PMI_SIZE" },
		{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (!parse_integer(getenv(variables[i][1]) ?: "", 2, INT32_MAX, world_size) &&
		    !parse_integer(getenv(variables[i][0]) ?: "", 0, *world_size - 1, rank))
			return true;
	}
	return false;
}
