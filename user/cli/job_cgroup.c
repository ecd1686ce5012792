// SPDX-License-Identifier: MIT
/*
 * A lease belongs to the cgroup of the process that asks, so `asicmon run` moves
 * itself first. It never makes a cgroup in a tree that systemd or Slurm manages.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/job.h"
#include "common/cgroup_fs.h"

#define SCOPE_POLL_US 5000
#define SCOPE_POLLS 1000
/* A cgroup that is empty and younger than this may be about to get its process. */
#define ABANDONED_AFTER_S 60

/* A service or a Slurm job must keep its processes, to limit them and to stop them. */
static bool is_a_job_already(const char *cgroup)
{
	const char *leaf = strrchr(cgroup, '/');

	return fnmatch("*/slurm*/job_*", cgroup, 0) == 0 || strstr(cgroup, "slurmstepd.scope/") ||
	       fnmatch("*.service", leaf, 0) == 0;
}

static bool run_quietly(const char *const *command)
{
	posix_spawn_file_actions_t actions;
	int err, status;
	pid_t pid;

	if (posix_spawn_file_actions_init(&actions))
		return false;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	err = posix_spawnp(&pid, command[0], &actions, NULL, (char *const *)command, environ);
	posix_spawn_file_actions_destroy(&actions);
	return !err && waitpid(pid, &status, 0) == pid && status == 0;
}

/* Root's scope stays in the slice that it came from, and so under that slice's limits. */
static void choose_slice(const char *cgroup, char slice[NAME_MAX + 1])
{
	snprintf(slice, NAME_MAX + 1, "%s", geteuid() ? "app.slice" : "system.slice");
	while (!geteuid() && *cgroup == '/') {
		int length = (int)strcspn(++cgroup, "/");

		if (length < 6 || strncmp(cgroup + length - 6, ".slice", 6) != 0)
			break;
		snprintf(slice, NAME_MAX + 1, "%.*s", length, cgroup);
		cgroup += length;
	}
}

static bool enter_scope(const char *home, const char *name)
{
	char unit[NAME_MAX + 1], slice[NAME_MAX + 1], pid[16], now[PATH_MAX];
	/* clang-format off */
	const char *const command[] = {
		"busctl", geteuid() ? "--user" : "--system", "--timeout=5", "call",
		"org.freedesktop.systemd1", "/org/freedesktop/systemd1",
		"org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))",
		unit, "fail", "3",
		"PIDs", "au", "1", pid,
		"Slice", "s", slice,
		"CollectMode", "s", "inactive-or-failed",
		"0", NULL,
	};
	/* clang-format on */

	snprintf(unit, sizeof(unit), "%s.scope", name);
	snprintf(pid, sizeof(pid), "%d", getpid());
	choose_slice(home, slice);
	if (!run_quietly(command))
		return false;
	/* The call only queues the move. */
	for (int i = 0; i < SCOPE_POLLS && !cgroup_of_process(getpid(), now); i++) {
		if (strcmp(now, home) != 0)
			return true;
		usleep(SCOPE_POLL_US);
	}
	return false;
}

static void remove_cgroup(const char *cgroup)
{
	char path[PATH_MAX];

	if (!cgroup_file(path, cgroup, ""))
		rmdir(path);
}

/* A run that was killed, or outlived by its job, leaves its cgroup behind. */
static void remove_abandoned(const char *home)
{
	char pattern[PATH_MAX];
	glob_t found;

	if (cgroup_file(pattern, home, JOB_CGROUP_PREFIX "*") || glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *made = strrchr(found.gl_pathv[i], '-') + 1;

		if (time(NULL) - strtoll(made, NULL, 16) > ABANDONED_AFTER_S)
			rmdir(found.gl_pathv[i]);
	}
	globfree(&found);
}

static bool enter_child(const char *home, const char *name)
{
	char child[PATH_MAX];

	remove_abandoned(home);
	if (snprintf(child, sizeof(child), "%s/%s", home, name) >= PATH_MAX || cgroup_create(child))
		return false;
	if (!cgroup_move(child, getpid()))
		return true;
	remove_cgroup(child);
	return false;
}

void job_cgroup_enter(struct job_cgroup *cgroup)
{
	char home[PATH_MAX], name[64];

	*cgroup = (struct job_cgroup){ 0 };
	if (cgroup_of_process(getpid(), home))
		return;
	/* The random part tells apart runs with one pid in different namespaces. */
	snprintf(name, sizeof(name), JOB_CGROUP_PREFIX "%d-%04x-%llx", getpid(),
		 arc4random_uniform(0x10000), (long long)time(NULL));

	if (is_a_job_already(home)) {
		cgroup->own = true;
	} else if (access("/run/systemd/system", F_OK) == 0) {
		cgroup->own = enter_scope(home, name);
	} else if (enter_child(home, name)) {
		cgroup->own = true;
		memcpy(cgroup->home, home, strlen(home) + 1);
	}
}

void job_cgroup_leave(const struct job_cgroup *cgroup)
{
	char current[PATH_MAX];

	if (cgroup->home[0] && !cgroup_of_process(getpid(), current) &&
	    strstr(strrchr(current, '/'), JOB_CGROUP_PREFIX) &&
	    !cgroup_move(cgroup->home, getpid()))
		remove_cgroup(current);
}
