// SPDX-License-Identifier: MIT
#include "run_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *run_dir_default(void)
{
	const char *chosen = secure_getenv("ASICMON_RUN_DIR");

	return chosen && *chosen ? chosen : RUN_DIR_SYSTEM;
}

int run_dir_path(char path[PATH_MAX], const char *run_dir, enum asicmon_section_kind kind,
		 const char *id)
{
	const char *folder = kind == ASICMON_SECTION_KERNEL ? "devices" : "metrics";

	if (snprintf(path, PATH_MAX, "%s/%s/%s", run_dir, folder, id) >= PATH_MAX)
		return -ENAMETOOLONG;
	return 0;
}

int run_dir_list(const char *run_dir, struct origin_list *list)
{
	char path[PATH_MAX];
	int err = run_dir_path(path, run_dir, ASICMON_SECTION_KERNEL, "");
	struct dirent *entry;
	DIR *folder;

	if (err)
		return err;
	folder = opendir(path);
	if (!folder)
		return errno == ENOENT ? 0 : -errno;
	/* A mapped file's inode number is not reused, so it tells a new section from ours. */
	while (!err && (entry = readdir(folder))) {
		if (entry->d_name[0] != '.')
			err = origin_list_add(list, entry->d_name, 0, entry->d_ino);
	}
	closedir(folder);
	return err;
}

int run_dir_map(const char *run_dir, const char *id, enum asicmon_section_kind kind,
		struct section **section)
{
	char path[PATH_MAX];
	int err = run_dir_path(path, run_dir, kind, id);
	struct stat file;
	int fd;

	if (err)
		return err;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return -errno;
	if (fstat(fd, &file))
		err = -errno;
	else
		err = S_ISREG(file.st_mode) ? section_map(fd, 0, file.st_size, section) : -EPROTO;
	close(fd);
	return err;
}

bool run_dir_has_agent(const char *run_dir)
{
	struct flock lock = { .l_type = F_RDLCK };
	char path[PATH_MAX];
	bool locked;
	int fd;

	snprintf(path, sizeof(path), "%s/" RUN_DIR_ALIVE, run_dir);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return false;
	locked = !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
	close(fd);
	return locked;
}
