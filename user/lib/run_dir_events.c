// SPDX-License-Identifier: MIT
/* Events without the module: sections that come and go in the run directory. */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "events.h"
#include "run_dir.h"

struct run_dir_events {
	int fd;
	int watches[SECTION_KINDS]; /* -1 while the folder is missing */
	int ancestor_watch; /* waits for a missing folder, else -1 */
	char paths[SECTION_KINDS][PATH_MAX];
	size_t start, end;
	char buffer[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
};

static int watch_nearest_ancestor(int fd, const char *path)
{
	char copy[PATH_MAX], *ancestor = copy;
	int watch;

	memcpy(copy, path, sizeof(copy));
	do {
		ancestor = dirname(ancestor);
		watch = inotify_add_watch(fd, ancestor, IN_CREATE | IN_MOVED_TO | IN_ONLYDIR);
	} while (watch < 0 && errno == ENOENT && strlen(ancestor) > 1);
	return watch;
}

static bool watch_folders(struct run_dir_events *events)
{
	for (int kind = 0; kind < SECTION_KINDS; kind++) {
		events->watches[kind] = inotify_add_watch(events->fd, events->paths[kind],
							  IN_MOVED_TO | IN_DELETE | IN_ONLYDIR);
		if (events->watches[kind] < 0)
			return false;
	}
	return true;
}

/* Returns whether both folders are watched now. */
static bool place_watches(struct run_dir_events *events)
{
	int previous;

	/* Until nothing changes: a folder can appear just before its parent is watched. */
	do {
		previous = events->ancestor_watch;
		events->ancestor_watch = -1;
		if (!watch_folders(events))
			events->ancestor_watch =
				watch_nearest_ancestor(events->fd, events->paths[0]);
		if (previous >= 0 && previous != events->ancestor_watch)
			inotify_rm_watch(events->fd, previous);
	} while (events->ancestor_watch >= 0 && events->ancestor_watch != previous);
	return events->watches[0] >= 0 && events->watches[1] >= 0;
}

int run_dir_events_open(const char *run_dir, struct run_dir_events **events)
{
	struct run_dir_events *opened = calloc(1, sizeof(*opened));
	int err = 0;

	if (!opened)
		return -ENOMEM;
	opened->ancestor_watch = -1;
	for (int kind = 0; kind < SECTION_KINDS && !err; kind++) {
		opened->watches[kind] = -1;
		err = run_dir_path(opened->paths[kind], run_dir, kind, "");
	}
	opened->fd = err ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (opened->fd < 0) {
		err = err ?: -errno;
		free(opened);
		return err;
	}
	place_watches(opened);
	*events = opened;
	return 0;
}

void run_dir_events_close(struct run_dir_events *events)
{
	if (!events)
		return;
	close(events->fd);
	free(events);
}

int run_dir_events_fd(const struct run_dir_events *events)
{
	return events->fd;
}

static bool translate(struct run_dir_events *events, const struct inotify_event *change,
		      struct asicmon_event *event)
{
	bool is_device = change->wd == events->watches[ASICMON_SECTION_KERNEL];
	bool is_metrics = change->wd == events->watches[ASICMON_SECTION_AGENT];

	if (change->mask & IN_Q_OVERFLOW) {
		place_watches(events);
		return true;
	}
	/* What happened before the folders were watched is not known. */
	if (change->wd == events->ancestor_watch ||
	    ((is_device || is_metrics) && change->mask & IN_IGNORED))
		return place_watches(events);
	if (!change->len || change->name[0] == '.')
		return false;

	if (is_device)
		event->type =
			change->mask & IN_DELETE ? ASICMON_EVENT_REMOVED : ASICMON_EVENT_ADDED;
	else if (is_metrics && change->mask & IN_MOVED_TO)
		event->type = ASICMON_EVENT_CHANGED;
	else
		return false;
	snprintf(event->device_id, sizeof(event->device_id), "%s", change->name);
	return true;
}

int run_dir_events_next(struct run_dir_events *events, struct asicmon_event *event)
{
	const struct inotify_event *change;

	do {
		if (events->start == events->end) {
			ssize_t length = read(events->fd, events->buffer, sizeof(events->buffer));

			if (length < 0)
				return errno == EAGAIN ? 0 : -errno;
			events->start = 0;
			events->end = length;
		}
		change = (const struct inotify_event *)(events->buffer + events->start);
		events->start += sizeof(*change) + change->len;
	} while (!translate(events, change, event));
	return 1;
}
