// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "atrace/collect/client/collection.h"
#include "atrace/model/memory.h"

/* Returns 0, an errno for a program that did not start, or -1 for one that failed. */
static int ask_squeue(const char *job, struct text *said)
{
	const char *arguments[] = { "squeue", "--noheader", "--jobs", job, "--format=%A %N", NULL };
	posix_spawn_file_actions_t files;
	int ends[2], err, status = -1;
	char block[4096];
	ssize_t count;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return errno;
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
	err = posix_spawnp(&pid, arguments[0], &files, NULL, (char *const *)arguments, environ);
	posix_spawn_file_actions_destroy(&files);
	close(ends[1]);
	while ((count = read(ends[0], block, sizeof(block))) > 0)
		text_append_bytes(said, block, count);
	close(ends[0]);
	if (err)
		return err;
	waitpid(pid, &status, 0);
	return status ? -1 : 0;
}

/* An array's own number lists all of its tasks, of which one has that number itself. */
static char *choose_line(char *lines, const char *job)
{
	char *chosen = NULL, *line;
	int count = 0;

	while ((line = strsep(&lines, "\n"))) {
		if (!strncmp(line, job, strlen(job)) && line[strlen(job)] == ' ')
			return line;
		chosen = *line ? line : chosen;
		count += *line != '\0';
	}
	return count == 1 ? chosen : NULL;
}

int slurm_find_hosts(char *job, size_t size, json_t *hosts, struct problem *problem)
{
	struct text said = { 0 };
	int err = ask_squeue(job, &said), ret = -1;
	char *nodes = err ? NULL : choose_line((char *)whole_text(&said), job);
	const char *number = strsep(&nodes, " ");

	if (err == ENOENT) {
		ret = 1;
	} else if (err > 0) {
		fail(problem, "cannot run squeue: %s", strerror(err));
	} else if (!number) {
		fail(problem, "Slurm names no one job %s; --hosts does without Slurm", job);
	} else if (!nodes || !nodes[strspn(nodes, " \r")]) {
		fail(problem, "job %s has no hosts yet", job);
	} else {
		snprintf(job, size, "%s", number);
		ret = hostlist_expand(nodes, hosts, problem);
		if (ret)
			fail(problem, "cannot read Slurm's list of hosts: %s", problem->text);
	}
	text_free(&said);
	return ret;
}
