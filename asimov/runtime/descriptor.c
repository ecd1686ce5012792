// SPDX-License-Identifier: MIT
/* Keeps files open between samples, but leaves the process descriptors of its own. */
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

#include "source.h"

#define RESERVE 64

static atomic_int kept;
static atomic_int budget;

void rt_budget_descriptors(void)
{
	struct rlimit limit;
	int total;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	total = limit.rlim_cur < INT_MAX ? (int)limit.rlim_cur : INT_MAX;
	budget = total - total / 8 - RESERVE;
}

/* Returns a descriptor or -errno. */
int rt_open(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC | O_NOCTTY);

	if (fd >= 0)
		return fd;
	/* Sources give back what is over the budget as they are next read. */
	if (errno == EMFILE || errno == ENFILE)
		budget = kept / 2;
	return -errno;
}

void rt_close(struct rt_source *source)
{
	if (source->fd < 0)
		return;
	close(source->fd);
	source->fd = -1;
	kept--;
}

/* After a good read from @fd, which may be the one that @source already has. */
void rt_keep_or_close(struct rt_source *source, int fd)
{
	if (source->fd == fd) {
		if (kept > budget)
			rt_close(source);
	} else if (source->keep_open && kept < budget) {
		source->fd = fd;
		kept++;
	} else {
		close(fd);
	}
}
