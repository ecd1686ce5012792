// SPDX-License-Identifier: MIT
#include "events.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "host.h"

struct asicmon_events {
	int epoll;
	struct module_events *module;
	struct run_dir_events *run_dir;
	struct asicmon_event current;
};

static int watch(const struct asicmon_events *events, int fd)
{
	struct epoll_event readable = { .events = EPOLLIN };

	return epoll_ctl(events->epoll, EPOLL_CTL_ADD, fd, &readable) ? -errno : 0;
}

static int open_sources(const struct asicmon *host, struct asicmon_events *events)
{
	int err = 0;

	events->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (events->epoll < 0)
		return -errno;
	if (host->use_module)
		err = module_events_open(&events->module) ?:
			      watch(events, module_events_fd(events->module));
	if (!err && host->run_dir)
		err = run_dir_events_open(host->run_dir, &events->run_dir) ?:
			      watch(events, run_dir_events_fd(events->run_dir));
	return err;
}

int asicmon_events_open(struct asicmon *host, struct asicmon_events **events)
{
	struct asicmon_events *opened = calloc(1, sizeof(*opened));
	int err;

	if (!opened)
		return -ENOMEM;
	err = open_sources(host, opened);
	if (err) {
		asicmon_events_close(opened);
		return err;
	}
	*events = opened;
	return 0;
}

void asicmon_events_close(struct asicmon_events *events)
{
	if (!events)
		return;
	module_events_close(events->module);
	run_dir_events_close(events->run_dir);
	if (events->epoll >= 0)
		close(events->epoll);
	free(events);
}

int asicmon_events_fd(const struct asicmon_events *events)
{
	return events->epoll;
}

int asicmon_events_next(struct asicmon_events *events, const struct asicmon_event **event)
{
	int ret = 0;

	events->current = (struct asicmon_event){ .type = ASICMON_EVENT_LOST };
	if (events->module)
		ret = module_events_next(events->module, &events->current);
	if (!ret && events->run_dir)
		ret = run_dir_events_next(events->run_dir, &events->current);
	*event = ret > 0 ? &events->current : NULL;
	return ret;
}

enum asicmon_event_type asicmon_event_get_type(const struct asicmon_event *event)
{
	return event->type;
}

const char *asicmon_event_device_id(const struct asicmon_event *event)
{
	return event->device_id;
}
