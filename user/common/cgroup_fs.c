// SPDX-License-Identifier: MIT
#include "common/cgroup_fs.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/array.h"

int cgroup_file(char path[PATH_MAX], const char *cgroup, const char *file)
{
	static const char *const mounts[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };
	struct statfs mount;

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		if (statfs(mounts[i], &mount) || mount.f_type != CGROUP2_SUPER_MAGIC)
			continue;
		if (snprintf(path, PATH_MAX, "%s%s%s%s", mounts[i], cgroup, *file ? "/" : "",
			     file) >= PATH_MAX)
			return -ENAMETOOLONG;
		return 0;
	}
	return -ENOENT;
}

int cgroup_write(const char *cgroup, const char *file, const char *text)
{
	char path[PATH_MAX];
	int fd, err = cgroup_file(path, cgroup, file);

	if (err)
		return err;
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

int cgroup_move(const char *cgroup, pid_t pid)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", pid);
	return cgroup_write(cgroup, "cgroup.procs", number);
}

int cgroup_create(const char *cgroup)
{
	char path[PATH_MAX];
	int err = cgroup_file(path, cgroup, "");

	if (!err && mkdir(path, 0755) && errno != EEXIST)
		return -errno;
	return err;
}

int cgroup_of_process(pid_t pid, char cgroup[PATH_MAX])
{
	char path[32], *line = NULL;
	int err = -ENOENT;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
	file = fopen(path, "re");
	if (!file)
		return -errno;
	while (err && getline(&line, &size, file) > 0) {
		if (strncmp(line, "0::/", 4) != 0)
			continue;
		snprintf(cgroup, PATH_MAX, "%.*s", (int)strcspn(line + 3, "\n"), line + 3);
		err = 0;
	}
	free(line);
	fclose(file);
	return err;
}

uint64_t cgroup_to_id(const char *cgroup)
{
	char path[PATH_MAX];
	struct stat root, status;

	if (*cgroup != '/' || cgroup_file(path, "", "") || stat(path, &root) ||
	    cgroup_file(path, cgroup, "") || stat(path, &status))
		return 0;
	return S_ISDIR(status.st_mode) && status.st_dev == root.st_dev ? status.st_ino : 0;
}

/* Only root could open it by its id, so look through them all. */
bool cgroup_from_id(uint64_t id, char cgroup[PATH_MAX])
{
	char root[PATH_MAX], *roots[] = { root, NULL };
	const FTSENT *entry;
	bool found = false;
	FTS *walk;

	if (cgroup_file(root, "", ""))
		return false;
	walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	if (!walk)
		return false;
	while (!found && (entry = fts_read(walk))) {
		found = entry->fts_info == FTS_D && entry->fts_ino == id;
		if (found)
			snprintf(cgroup, PATH_MAX, "%s",
				 entry->fts_level ? entry->fts_path + strlen(root) : "/");
	}
	fts_close(walk);
	return found;
}

bool cgroup_contains(const char *outer, const char *inner)
{
	size_t length = strcmp(outer, "/") == 0 ? 0 : strlen(outer);

	return strncmp(outer, inner, length) == 0 && (!inner[length] || inner[length] == '/');
}
