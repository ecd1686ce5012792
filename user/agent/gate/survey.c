// SPDX-License-Identifier: MIT
#include "agent/gate/survey.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/gate/gate.h"
#include "common/cgroup_fs.h"
#include "common/identity.h"
#include "lib/refcount.h"

struct survey {
	atomic_uint references;
	int done;
	struct gate_node *nodes;
	size_t count;
	struct survey_user *users;
	atomic_bool complete;
	bool failed;
};

void survey_free(struct survey *survey)
{
	if (!survey || !refcount_put(&survey->references))
		return;
	while (survey->users) {
		struct survey_user *user = survey->users;

		survey->users = user->next;
		free(user);
	}
	if (survey->done >= 0)
		close(survey->done);
	free(survey->nodes);
	free(survey);
}

static bool is_news(const struct survey *survey, pid_t pid, const struct gate_node *node)
{
	for (const struct survey_user *user = survey->users; user && user->pid == pid;
	     user = user->next) {
		if (memcmp(&user->node, node, sizeof(*node)) == 0)
			return false;
	}
	for (size_t i = 0; i < survey->count; i++) {
		if (memcmp(&survey->nodes[i], node, sizeof(*node)) == 0)
			return true;
	}
	return false;
}

/* A process that has gone, or that hides from root, is no failure of ours. */
static void note_error(struct survey *survey)
{
	survey->failed |= errno == ENOMEM || errno == EMFILE || errno == ENFILE;
}

static void examine(struct survey *survey, pid_t pid, int folder, const char *link)
{
	struct survey_user *user;
	struct identity identity;
	char cgroup[PATH_MAX];
	struct gate_node node;
	struct statx status;

	/* Without that flag, a file on a server that is down would hold us up. */
	if (statx(folder, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) ||
	    !node_from_mode(&node, status.stx_mode, status.stx_rdev_major, status.stx_rdev_minor) ||
	    !is_news(survey, pid, &node))
		return;
	if (cgroup_of_process(pid, cgroup))
		cgroup[0] = '\0';
	identity_read("", pid, &identity);
	user = malloc(sizeof(*user) + strlen(cgroup) + 1);
	if (!user) {
		survey->failed = true;
		return;
	}
	*user = (struct survey_user){ survey->users, node, pid, identity.uid };
	memcpy(user->cgroup, cgroup, strlen(cgroup) + 1);
	survey->users = user;
}

static void examine_descriptors(struct survey *survey, pid_t pid)
{
	const struct dirent *entry;
	char path[32];
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	folder = opendir(path);
	if (!folder) {
		note_error(survey);
		return;
	}
	while ((entry = readdir(folder))) {
		if (entry->d_name[0] != '.')
			examine(survey, pid, dirfd(folder), entry->d_name);
	}
	closedir(folder);
}

static void examine_mappings(struct survey *survey, pid_t pid)
{
	char path[80], *line = NULL, *end;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps) {
		note_error(survey);
		return;
	}
	while (getline(&line, &size, maps) > 0) {
		unsigned long start = strtoul(line, &end, 16);

		if (!strstr(line, "/dev/"))
			continue;
		snprintf(path, sizeof(path), "/proc/%d/map_files/%lx-%lx", pid, start,
			 strtoul(end + 1, NULL, 16));
		examine(survey, pid, AT_FDCWD, path);
	}
	free(line);
	fclose(maps);
}

static void *run_survey(void *context)
{
	struct survey *survey = context;
	DIR *proc = opendir("/proc");
	const struct dirent *entry;

	while (proc && (entry = readdir(proc))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid <= 0)
			continue;
		examine_descriptors(survey, pid);
		examine_mappings(survey, pid);
	}
	if (proc)
		closedir(proc);
	survey->complete = proc && !survey->failed;
	eventfd_write(survey->done, 1);
	survey_free(survey);
	return NULL;
}

struct survey *survey_start(struct gate_node *nodes, size_t count)
{
	struct survey *survey = calloc(1, sizeof(*survey));
	pthread_t thread;

	if (!survey) {
		free(nodes);
		return NULL;
	}
	survey->references = 2;
	survey->nodes = nodes;
	survey->count = count;
	survey->done = eventfd(0, EFD_CLOEXEC);
	if (survey->done < 0 || pthread_create(&thread, NULL, run_survey, survey)) {
		survey->references = 1;
		survey_free(survey);
		return NULL;
	}
	pthread_detach(thread);
	return survey;
}

int survey_fd(const struct survey *survey)
{
	return survey->done;
}

bool survey_users(const struct survey *survey, const struct survey_user **users)
{
	bool complete = survey->complete;

	*users = survey->users;
	return complete;
}
