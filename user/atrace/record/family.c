// SPDX-License-Identifier: MIT
#include "atrace/record/family.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

struct walk {
	struct family family;
	family_visitor *visit;
	void *context;
};

static void add_process(struct walk *walk, pid_t pid)
{
	const struct dirent *entry;
	char path[32];
	DIR *folder;

	(void)snprintf(path, sizeof(path), "/proc/%d/task", pid);
	folder = pid == getpid() ? NULL : opendir(path);
	if (!folder)
		return;
	if (walk->visit)
		walk->visit(walk->context, pid);
	while ((entry = readdir(folder))) {
		pid_t tid = strtol(entry->d_name, NULL, 10);

		if (tid > 0)
			*vector_add(&walk->family.threads) = (struct relative){ pid, tid };
	}
	closedir(folder);
}

static void add_children(struct walk *walk, struct relative parent)
{
	char path[64], *word = NULL;
	size_t size = 0;
	FILE *file;

	(void)snprintf(path, sizeof(path), "/proc/%d/task/%d/children", parent.pid, parent.tid);
	file = fopen(path, "re");
	if (!file)
		return;
	while (getdelim(&word, &size, ' ', file) > 0)
		add_process(walk, strtol(word, NULL, 10));
	free(word);
	(void)fclose(file);
}

static struct family walk_from(pid_t pid, family_visitor *visit, void *context)
{
	struct walk walk = { .visit = visit, .context = context };

	add_process(&walk, pid);
	for (size_t i = 0; i < walk.family.threads.count; i++)
		add_children(&walk, walk.family.threads.at[i]);
	return walk.family;
}

void family_find(struct family *family, pid_t pid)
{
	*family = walk_from(pid, NULL, NULL);
}

void family_visit(pid_t pid, family_visitor *visit, void *context)
{
	free(walk_from(pid, visit, context).threads.at);
}
