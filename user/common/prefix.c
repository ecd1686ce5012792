// SPDX-License-Identifier: MIT
#include "common/prefix.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PRIVATE_FOLDER "/libexec/asicmon"

int prefix_path(char path[PATH_MAX], const char *relative)
{
	char program[PATH_MAX], *folder;
	ssize_t length = readlink("/proc/self/exe", program, sizeof(program) - 1);

	if (length < 0)
		return -errno;
	program[length] = '\0';
	folder = dirname(program);
	length = (ssize_t)strlen(folder) - (ssize_t)strlen(PRIVATE_FOLDER);
	if (length >= 0 && !strcmp(folder + length, PRIVATE_FOLDER))
		folder = dirname(folder);
	if (snprintf(path, PATH_MAX, "%s/%s", dirname(folder), relative) >= PATH_MAX)
		return -ENAMETOOLONG;
	return 0;
}
