// SPDX-License-Identifier: MIT
/* Slurm's account of what it granted, read against a folder of three tiles. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "slurm/grant.h"

#define TILES 3

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char dir[] = "/tmp/asicmon-grant-XXXXXX";

/* With a negative @index, the tiles' folder. */
static const char *tile_path(int index)
{
	static char path[64];

	snprintf(path, sizeof(path), index < 0 ? "%s/tile" : "%s/tile/%d", dir, index);
	return path;
}

static void remove_folder(void)
{
	for (int i = TILES - 1; i >= -1; i--)
		remove(tile_path(i));
	rmdir(dir);
}

__attribute__((constructor)) static void make_folder(void)
{
	if (!mkdtemp(dir) || mkdir(tile_path(-1), 0700) || atexit(remove_folder))
		abort();
	for (int i = 0; i < TILES; i++) {
		FILE *file = fopen(tile_path(i), "we");

		if (!file || fprintf(file, "sim0/%d sim\n", i) < 0 || fclose(file))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *detail = strndup((const char *)data, size);
	static struct grant grant;

	grant.problem[0] = '\0';
	if (grant_read(&grant, dir, detail) == !!grant.problem[0])
		abort();
	for (size_t i = 0; i < grant.count; i++)
		assert(!strncmp(grant.names[i], "sim0/", 5));
	assert(!grant.names[grant.count]);
	grant_clear(&grant);
	free(detail);
	return 0;
}
