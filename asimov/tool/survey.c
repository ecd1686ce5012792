// SPDX-License-Identifier: MIT
#include "survey.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/device_name.h"
#include "tool.h"

#define MAX_FILE_SIZE 65536
#define MAX_DEPTH 8
#define PATIENCE_MS 3000

bool survey_discover(const char *sysroot, struct device_set *set)
{
	int err = discover_devices(sysroot, set);

	if (err)
		complain("cannot list the devices of %s/: %s", sysroot, strerror(-err));
	return !err;
}

const struct asimov_device *survey_choose(const struct device_set *set, const char *name)
{
	const struct asimov_device *device = device_set_find(set, name);

	for (size_t i = 0; i < set->count && !device; i++) {
		if (device_has_name(set->devices[i]->info.id, "", name))
			device = set->devices[i];
		for (size_t n = 0; n < set->devices[i]->node_count; n++) {
			if (same(set->devices[i]->nodes[n].name, name))
				device = set->devices[i];
		}
	}
	if (device)
		return device;
	complain("there is no device '%s'%s", name, set->count ? ". These were found:" : "");
	for (size_t i = 0; i < set->count; i++)
		fprintf(stderr, "  %-20s %s\n", set->devices[i]->info.id,
			set->devices[i]->info.driver);
	return NULL;
}

static void copy_and_exit(const char *path, int to)
{
	static char data[MAX_FILE_SIZE];
	ssize_t length = -1;
	int from;

	/* If the read never returns, this must not hold the caller's pipes open. */
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	from = open(path, O_RDONLY | O_NOCTTY);
	while (from >= 0 && (length = read(from, data, sizeof(data))) > 0) {
		if (write(to, data, length) != length)
			_exit(EXIT_FAILURE);
	}
	_exit(length ? EXIT_FAILURE : EXIT_SUCCESS);
}

static ssize_t receive(int from, char *data)
{
	struct pollfd ready = { .fd = from, .events = POLLIN };
	size_t length = 0;

	while (length < MAX_FILE_SIZE) {
		ssize_t more;

		if (poll(&ready, 1, PATIENCE_MS) <= 0)
			return -ETIMEDOUT;
		more = read(from, data + length, MAX_FILE_SIZE - length);
		if (more <= 0)
			return more ? -EIO : (ssize_t)length;
		length += more;
	}
	return -EFBIG;
}

/* A child reads, since a driver can block where no signal reaches. */
static ssize_t read_patiently(const char *path, char data[MAX_FILE_SIZE + 1])
{
	int ends[2], status;
	ssize_t length;
	pid_t child;

	if (pipe(ends))
		return -errno;
	child = fork();
	if (!child)
		copy_and_exit(path, ends[1]);
	close(ends[1]);
	length = child < 0 ? -EAGAIN : receive(ends[0], data);
	close(ends[0]);
	if (length >= 0) {
		data[length] = '\0';
		return waitpid(child, &status, 0) == child && !status ? length : -EIO;
	}
	if (child > 0)
		kill(child, SIGKILL);
	return length;
}

static bool join(char path[PATH_MAX], const char *folder, const char *name)
{
	return snprintf(path, PATH_MAX, "%s%s%s", folder, *folder && *name != '/' ? "/" : "",
			name) < PATH_MAX;
}

static bool is_asleep(const struct survey *survey)
{
	char path[PATH_MAX], status[16] = "";
	int file;

	snprintf(path, sizeof(path), "%s%s/power/runtime_status", survey->sysroot,
		 survey->device->dir);
	file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (file < 0)
		return false;
	if (read(file, status, sizeof(status) - 1) < 0)
		status[0] = '\0';
	close(file);
	return !strncmp(status, "suspend", strlen("suspend"));
}

/* What a driver keeps from other users, or offers as a binary attribute, is seldom a reading. */
static bool looks_harmless(const char *path, const struct stat *status)
{
	struct statfs system;

	if (statfs(path, &system) || system.f_type != SYSFS_MAGIC)
		return status->st_mode & S_IRUSR;
	return status->st_mode & S_IROTH && status->st_size == getpagesize();
}

static void visit_file(struct survey *survey, const char *source, struct survey_file file)
{
	static char data[MAX_FILE_SIZE + 1];
	ssize_t length;

	if (!rule_applies("always", file.path) && is_asleep(survey)) {
		survey->found_asleep = true;
		return;
	}
	length = read_patiently(source, data);
	if (length == -ETIMEDOUT)
		complain("left out %s, which did not answer in %d s", source, PATIENCE_MS / 1000);
	if (length < 0)
		return;
	rule_mask(file.path, data, length);
	file.data = data;
	file.length = length;
	survey->visit(survey, &file);
}

void survey_other(struct survey *survey, const char *path, const char *as)
{
	char source[PATH_MAX];
	struct stat status;

	if (join(source, survey->sysroot, path) && !stat(source, &status) &&
	    S_ISREG(status.st_mode))
		visit_file(survey, source, (struct survey_file){ .path = as });
}

static void node_folder(const struct survey *survey, const struct asimov_node *node,
			char folder[PATH_MAX])
{
	if (node)
		snprintf(folder, PATH_MAX, "%s/sys/class/%s/%s", survey->sysroot, node->class,
			 node->name);
	else
		snprintf(folder, PATH_MAX, "%s%s", survey->sysroot, survey->device->dir);
}

bool survey_place(const struct survey *survey, const struct asimov_node *node, char place[PATH_MAX])
{
	char folder[PATH_MAX], device[PATH_MAX], entry[PATH_MAX];
	size_t length;

	node_folder(survey, NULL, folder);
	if (!realpath(folder, device))
		return false;
	node_folder(survey, node, folder);
	length = strlen(device);
	if (!realpath(folder, entry) || strncmp(entry, device, length) != 0 ||
	    (entry[length] && entry[length] != '/'))
		return false;
	return join(place, "", entry + length + !!entry[length]);
}

/* A class entry gets a walk of its own. In a tree without links, it holds the device. */
static bool walked_apart(const struct survey *survey, const struct asimov_node *node,
			 const char *path)
{
	char place[PATH_MAX];

	if (node)
		return same(path, "device");
	for (size_t i = 0; i < survey->device->node_count; i++) {
		if (survey_place(survey, &survey->device->nodes[i], place) && same(place, path))
			return true;
	}
	return false;
}

static void walk(struct survey *survey, const struct asimov_node *node, const char *inside,
		 int depth);

static void visit_entry(struct survey *survey, const struct asimov_node *node, const char *path,
			int depth)
{
	bool taken = rule_applies("take", path);
	char folder[PATH_MAX], source[PATH_MAX];
	struct stat status;

	node_folder(survey, node, folder);
	if (!join(source, folder, path) || lstat(source, &status) ||
	    (!taken && rule_applies("skip", path)))
		return;
	if (S_ISDIR(status.st_mode) && depth < MAX_DEPTH && !walked_apart(survey, node, path))
		walk(survey, node, path, depth + 1);
	else if (S_ISREG(status.st_mode) && (taken || looks_harmless(source, &status)))
		visit_file(survey, source, (struct survey_file){ .node = node, .path = path });
}

static void walk(struct survey *survey, const struct asimov_node *node, const char *inside,
		 int depth)
{
	char folder[PATH_MAX], path[PATH_MAX];
	struct dirent **entries;
	int count;

	node_folder(survey, node, folder);
	count = join(path, folder, inside) ? scandir(path, &entries, NULL, versionsort) : -1;
	if (count < 0)
		return;
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.' && join(path, inside, entries[i]->d_name))
			visit_entry(survey, node, path, depth);
		free(entries[i]);
	}
	free(entries);
}

void survey_device(struct survey *survey)
{
	char place[PATH_MAX];

	walk(survey, NULL, "", 0);
	for (size_t i = 0; i < survey->device->node_count; i++) {
		const struct asimov_node *node = &survey->device->nodes[i];
		bool is_device = survey_place(survey, node, place) && !*place;

		if (!is_device && !rule_applies("skip", node->name) &&
		    !rule_applies("skip", node->class))
			walk(survey, node, "", 0);
	}
	if (survey->found_asleep)
		complain("%s is asleep, so its sensors were left out; give it work and try again",
			 survey->device->info.id);
}
