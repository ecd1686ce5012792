// SPDX-License-Identifier: MIT
/* Walks /proc. It is the costly part of finding clients, so all devices share one walk. */
#include "openers.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "source.h"

/* A walk is reused for a second, or longer to keep it under a hundredth of the time. */
#define REUSE_NS RT_SECOND
#define REUSE_FACTOR 100
#define MAX_REUSE_NS (10 * RT_SECOND)

static bool parse_id(const char *name, uint32_t *id)
{
	char *end;

	*id = (uint32_t)strtoul(name, &end, 10);
	return end != name && !*end;
}

/* Reads only the link, since looking at what it names could block. */
static bool names_node(int directory, const char *name, struct rt_opener *opener)
{
	char target[sizeof("/dev/accel/") + sizeof(opener->node) - 2] = "";

	if (readlinkat(directory, name, target, sizeof(target) - 1) < 0 ||
	    (strncmp(target, "/dev/dri/", strlen("/dev/dri/")) != 0 &&
	     strncmp(target, "/dev/accel/", strlen("/dev/accel/")) != 0))
		return false;
	snprintf(opener->node, sizeof(opener->node), "%s", strrchr(target, '/') + 1);
	return true;
}

static int add(struct rt_openers *openers, const struct rt_opener *opener)
{
	/* Doubles the room whenever the count is a power of two. */
	if (!(openers->count & (openers->count - 1))) {
		void *items = reallocarray(openers->items, 2 * openers->count + 1, sizeof(*opener));

		if (!items)
			return -ENOMEM;
		openers->items = items;
	}
	openers->items[openers->count++] = *opener;
	return 0;
}

/* A capture has no links, so there every descriptor is a candidate. */
static int walk_process(const char *sysroot, uint32_t pid, struct rt_openers *openers)
{
	char path[RT_PATH_SIZE];
	struct dirent *entry;
	int error = 0;
	DIR *fds;

	snprintf(path, sizeof(path), "%s/proc/%u/%s", sysroot, pid, *sysroot ? "fdinfo" : "fd");
	fds = opendir(path);
	if (!fds) {
		openers->incomplete |= errno == EACCES || errno == EPERM;
		return 0;
	}
	while (!error && (entry = readdir(fds))) {
		struct rt_opener opener = { .pid = pid };

		if (parse_id(entry->d_name, &opener.fd) &&
		    (*sysroot || names_node(dirfd(fds), entry->d_name, &opener)))
			error = add(openers, &opener);
	}
	closedir(fds);
	return error;
}

static int by_pid(const void *a, const void *b)
{
	const struct rt_opener *first = a, *second = b;

	return (first->pid > second->pid) - (first->pid < second->pid);
}

static int walk(const char *sysroot, struct rt_openers *openers)
{
	char path[RT_PATH_SIZE];
	struct dirent *entry;
	int error = 0;
	DIR *proc;

	*openers = (struct rt_openers){ 0 };
	snprintf(path, sizeof(path), "%s/proc", sysroot);
	proc = opendir(path);
	if (!proc)
		return -errno;
	while (!error && (entry = readdir(proc))) {
		uint32_t pid;

		/* Our own descriptors, for ioctls, are no job's. */
		if (parse_id(entry->d_name, &pid) && (*sysroot || pid != (uint32_t)getpid()))
			error = walk_process(sysroot, pid, openers);
	}
	closedir(proc);
	if (openers->count)
		qsort(openers->items, openers->count, sizeof(*openers->items), by_pid);
	return error;
}

static uint64_t reuse_ns(uint64_t cost_ns)
{
	uint64_t fair_ns = REUSE_FACTOR * cost_ns;

	return fair_ns < REUSE_NS ? REUSE_NS : fair_ns < MAX_REUSE_NS ? fair_ns : MAX_REUSE_NS;
}

static int copy_live(struct rt_openers *openers)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct rt_openers live;
	static uint64_t expires_ns;
	uint64_t start_ns;
	int error = 0;

	pthread_mutex_lock(&lock);
	start_ns = rt_clock();
	if (start_ns >= expires_ns) {
		free(live.items);
		error = walk("", &live);
		expires_ns = error ? 0 : rt_clock() + reuse_ns(rt_clock() - start_ns);
	}
	*openers = (struct rt_openers){ .incomplete = live.incomplete };
	for (size_t i = 0; !error && i < live.count; i++)
		error = add(openers, &live.items[i]);
	pthread_mutex_unlock(&lock);
	return error;
}

int rt_find_openers(const char *sysroot, struct rt_openers *openers)
{
	return *sysroot ? walk(sysroot, openers) : copy_live(openers);
}
