// SPDX-License-Identifier: MIT
#include "common/identity.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define START_TIME_FIELD 22

/* Leaves @text empty if it cannot be read, and drops the last newline. */
static void read_path(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t length = 0;

	if (fd >= 0) {
		length = read(fd, text, size - 1);
		close(fd);
	}
	if (length > 0 && text[length - 1] == '\n')
		length--;
	text[length > 0 ? length : 0] = '\0';
}

static void read_file(const char *sysroot, pid_t pid, const char *name, char *text, size_t size)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/proc/%d/%s", sysroot, pid, name);
	read_path(path, text, size);
}

/* The command, in brackets, may itself hold brackets and blanks. */
static uint64_t find_start_ticks(const char *stat)
{
	const char *at = strrchr(stat, ')');

	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

/* What follows @key at the start of a line, or NULL. */
static const char *find_line(const char *text, const char *key)
{
	for (const char *at = text; (at = strstr(at, key)); at++) {
		if (at == text || at[-1] == '\n')
			return at + strlen(key);
	}
	return NULL;
}

static void find_cgroup(const char *text, struct identity *identity)
{
	static const char legacy[] = ":memory:";
	const char *path = find_line(text, "0::"), *memory = strstr(text, legacy);

	if (!path && memory)
		path = memory + strlen(legacy);
	snprintf(identity->cgroup, sizeof(identity->cgroup), "%.*s",
		 path ? (int)strcspn(path, "\r\n") : 0, path ?: "");
}

void identity_read(const char *sysroot, pid_t pid, struct identity *identity)
{
	char text[8192];
	const char *uid;

	read_file(sysroot, pid, "comm", identity->command, sizeof(identity->command));
	read_file(sysroot, pid, "status", text, sizeof(text));
	uid = find_line(text, "Uid:");
	identity->uid = uid ? strtoll(uid, NULL, 10) : -1;
	read_file(sysroot, pid, "cgroup", text, sizeof(text));
	find_cgroup(text, identity);
	read_file(sysroot, pid, "stat", text, sizeof(text));
	identity->start_ticks = find_start_ticks(text);
}

void identity_read_boot(const char *sysroot, char *boot, size_t size)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/proc/sys/kernel/random/boot_id", sysroot);
	read_path(path, boot, size);
}

const char *identity_job(const char *cgroup, char job[IDENTITY_JOB_SIZE])
{
	static const char prefix[] = "/job_";
	const char *slurm = strstr(cgroup, "slurm");
	const char *id = slurm ? strstr(slurm, prefix) : NULL;
	int length;

	id = id ? id + strlen(prefix) : "";
	length = (int)strspn(id, "0123456789");
	snprintf(job, IDENTITY_JOB_SIZE, "%.*s", !id[length] || id[length] == '/' ? length : 0, id);
	return job;
}
