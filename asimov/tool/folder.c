// SPDX-License-Identifier: MIT
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>

#include "tool.h"

char *new_folder(void)
{
	const char *parent = getenv("TMPDIR");
	char *path = arena_printf("%s/asimov.XXXXXX", parent && *parent == '/' ? parent : "/tmp");

	if (mkdtemp(path))
		return path;
	complain("cannot make the folder %s: %s", path, strerror(errno));
	return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	remove(path);
	return 0;
}

void remove_folder(const char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
