// SPDX-License-Identifier: MIT
#include "cli/replace.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"

static int make_folders(char *path)
{
	int err = 0;

	for (char *slash = strchr(path + 1, '/'); slash && !err; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(path, 0755) && errno != EEXIST)
			err = errno;
		*slash = '/';
	}
	return err;
}

static int write_and_rename(char *draft, const char *path, const struct text *text)
{
	int fd = mkstemp(draft), err = 0;

	if (fd < 0)
		return errno;
	/* A short write sets no errno. */
	errno = ENOSPC;
	if (write(fd, text->data, text->length) != (ssize_t)text->length || fchmod(fd, 0644) ||
	    fsync(fd) || rename(draft, path)) {
		err = errno;
		unlink(draft);
	}
	close(fd);
	return err;
}

int replace_file(const char *path, const struct text *text)
{
	char draft[PATH_MAX];
	struct stat status;
	int err;

	if (!lstat(path, &status) && !S_ISREG(status.st_mode)) {
		log_error("cannot replace %s: it is not a regular file", path);
		return EXIT_FAILURE;
	}
	if (text->failed)
		err = ENOMEM;
	else if (snprintf(draft, sizeof(draft), "%s.XXXXXX", path) >= PATH_MAX)
		err = ENAMETOOLONG;
	else
		err = make_folders(draft) ?: write_and_rename(draft, path, text);
	if (err)
		log_error("cannot write %s: %s", path, strerror(err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
