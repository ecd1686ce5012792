// SPDX-License-Identifier: MIT
#include "pauses.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool marker_path(char path[PATH_MAX], const char *run_dir, const char *id)
{
	return run_dir && !strchr(id, '/') &&
	       snprintf(path, PATH_MAX, "%s/paused-%s", run_dir, id) < PATH_MAX;
}

bool pauses_include(const char *run_dir, const char *id)
{
	char path[PATH_MAX];

	return marker_path(path, run_dir, id) && !access(path, F_OK);
}

int pauses_set(const char *run_dir, const char *id, bool paused)
{
	char path[PATH_MAX];

	if (!marker_path(path, run_dir, id))
		return -EINVAL;
	if (paused)
		return mknod(path, S_IFREG | 0644, 0) && errno != EEXIST ? -errno : 0;
	return unlink(path) && errno != ENOENT ? -errno : 0;
}
