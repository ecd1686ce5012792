// SPDX-License-Identifier: MIT
#include "run_dir_owner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run_dir.h"

#define UNFINISHED ".new"

struct run_dir_owner {
	int top;
	int folders[SECTION_KINDS];
	int lock;
	int alive;
};

/* Everyone may read, whatever the umask. Returns a descriptor or -errno. */
static int open_folder(const char *path)
{
	int fd;

	if (!mkdir(path, 0755))
		chmod(path, 0755);
	else if (errno != EEXIST)
		return -errno;
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int open_folder_and_parents(const char *path)
{
	char parent[PATH_MAX];

	if (snprintf(parent, sizeof(parent), "%s", path) >= PATH_MAX)
		return -ENAMETOOLONG;
	for (char *slash = strchr(parent, '/'); slash; slash = strchr(slash + 1, '/')) {
		int fd;

		*slash = '\0';
		fd = open_folder(parent);
		*slash = '/';
		if (fd >= 0)
			close(fd);
	}
	return open_folder(path);
}

static int start_file(int folder)
{
	int fd;

	unlinkat(folder, UNFINISHED, 0);
	fd = openat(folder, UNFINISHED, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return fd < 0 ? -errno : fd;
}

static int finish_file(int folder, int fd, const char *name)
{
	return fchmod(fd, 0644) || renameat(folder, UNFINISHED, folder, name) ? -errno : 0;
}

/*
 * Two files, because anyone who can read a file can lock it: one that only the
 * agent can open keeps a second agent out, and the one that clients test is
 * locked before they can see it.
 */
static int take_locks(struct run_dir_owner *owner)
{
	struct flock lock = { .l_type = F_WRLCK };

	owner->lock = openat(owner->top, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (owner->lock < 0)
		return -errno;
	if (flock(owner->lock, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK ? -EBUSY : -errno;
	owner->alive = start_file(owner->top);
	if (owner->alive < 0)
		return owner->alive;
	if (fcntl(owner->alive, F_OFD_SETLK, &lock))
		return -errno;
	return finish_file(owner->top, owner->alive, RUN_DIR_ALIVE);
}

static int open_all(struct run_dir_owner *owner, const char *run_dir)
{
	char path[PATH_MAX];

	owner->top = open_folder_and_parents(run_dir);
	if (owner->top < 0)
		return owner->top;
	for (int kind = 0; kind < SECTION_KINDS; kind++) {
		owner->folders[kind] = run_dir_path(path, run_dir, kind, "") ?: open_folder(path);
		if (owner->folders[kind] < 0)
			return owner->folders[kind];
	}
	return take_locks(owner);
}

int run_dir_claim(const char *run_dir, struct run_dir_owner **owner)
{
	struct run_dir_owner *claimed = malloc(sizeof(*claimed));
	int err;

	if (!claimed)
		return -ENOMEM;
	*claimed = (struct run_dir_owner){ -1, { -1, -1 }, -1, -1 };
	err = open_all(claimed, run_dir);
	if (err) {
		run_dir_release(claimed);
		return err;
	}
	*owner = claimed;
	return 0;
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

void run_dir_release(struct run_dir_owner *owner)
{
	if (!owner)
		return;
	close_if_open(owner->alive);
	close_if_open(owner->lock);
	for (int kind = 0; kind < SECTION_KINDS; kind++)
		close_if_open(owner->folders[kind]);
	close_if_open(owner->top);
	free(owner);
}

static int open_section(int folder, const char *id)
{
	return openat(folder, id, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* Through the file, because an earlier agent may have written it. */
static void retire_section(int fd, enum asicmon_section_state state)
{
	struct asicmon_section_header header;

	if (fd < 0)
		return;
	if (pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	    header.magic == ASICMON_SECTION_MAGIC) {
		header.state = state;
		(void)!pwrite(fd, &header.state, sizeof(header.state),
			      offsetof(struct asicmon_section_header, state));
	}
	close(fd);
}

int run_dir_create(struct run_dir_owner *owner, const char *id, enum asicmon_section_kind kind,
		   const struct section_contents *contents, struct section **section)
{
	int folder = owner->folders[kind];
	struct section *created = NULL;
	int fd = start_file(folder);
	int previous, err;

	if (fd < 0)
		return fd;
	previous = open_section(folder, id);
	err = section_create(fd, contents, &created) ?: finish_file(folder, fd, id);
	close(fd);
	if (err) {
		close_if_open(previous);
		section_put(created);
		return err;
	}
	retire_section(previous, ASICMON_SECTION_REPLACED);
	*section = created;
	return 0;
}

void run_dir_remove(struct run_dir_owner *owner, const char *id, enum asicmon_section_kind kind,
		    enum asicmon_section_state state)
{
	retire_section(open_section(owner->folders[kind], id), state);
	unlinkat(owner->folders[kind], id, 0);
}
