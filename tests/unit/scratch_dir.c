// SPDX-License-Identifier: MIT
#include "scratch_dir.h"

#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

char *scratch_dir_new(void)
{
	char *dir;

	assert_true(asprintf(&dir, "%s/asicmon-XXXXXX", getenv("TMPDIR") ?: "/tmp") > 0);
	assert_non_null(mkdtemp(dir));
	return dir;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
	(void)status, (void)type, (void)where;
	return remove(path);
}

void scratch_dir_free(char *dir)
{
	assert_int_equal(nftw(dir, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
	free(dir);
}

static void make_parents(char path[PATH_MAX], const char *dir, const char *relative)
{
	snprintf(path, PATH_MAX, "%s/%s", dir, relative);
	for (char *slash = path + strlen(dir); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
}

void scratch_dir_write(const char *dir, const char *relative, const void *data, size_t size)
{
	char path[PATH_MAX];
	FILE *file;

	make_parents(path, dir, relative);
	file = fopen(path, "we");
	assert_non_null(file);
	assert_int_equal(fwrite(data, 1, size, file), size);
	assert_int_equal(fclose(file), 0);
}

void scratch_dir_link(const char *dir, const char *relative, const char *target)
{
	char path[PATH_MAX];

	make_parents(path, dir, relative);
	assert_int_equal(symlink(target, path), 0);
}
