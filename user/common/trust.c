// SPDX-License-Identifier: MIT
#include "common/trust.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct trusted {
	struct stat program;
	struct stat root; /* its owner is what root is called in a user namespace */
};

/* Who else can write it, or NULL. */
static const char *stranger(const struct trusted *trusted, const struct stat *file)
{
	bool programs_group =
		trusted->program.st_mode & S_IWGRP && file->st_gid == trusted->program.st_gid;

	if (file->st_uid != 0 && file->st_uid != geteuid() &&
	    file->st_uid != trusted->program.st_uid && file->st_uid != trusted->root.st_uid)
		return "its unprivileged owner";
	/* In a folder such as /tmp, nobody can replace what is another's. */
	if (S_ISDIR(file->st_mode) && file->st_mode & S_ISVTX)
		return NULL;
	if (file->st_mode & S_IWOTH)
		return "anyone";
	return file->st_mode & S_IWGRP && !programs_group ? "its group" : NULL;
}

bool trust_file(int fd, char *problem, size_t size)
{
	char link[32], real[PATH_MAX], *path = real;
	struct trusted trusted;
	struct stat file;
	bool failed;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	failed = stat("/proc/self/exe", &trusted.program) || stat("/", &trusted.root) ||
		 fstat(fd, &file) || !realpath(link, real);
	while (!failed) {
		const char *who = stranger(&trusted, &file);

		if (who) {
			snprintf(problem, size, "%.160s can be written by %s", path, who);
			return false;
		}
		if (!strcmp(path, "/"))
			return true;
		path = dirname(path);
		failed = stat(path, &file) != 0;
	}
	snprintf(problem, size, "cannot tell who may write it: %s", strerror(errno));
	return false;
}
