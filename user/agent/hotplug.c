// SPDX-License-Identifier: MIT
/* Decides when to look for devices and specs again. */
#include <errno.h>
#include <libudev.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "agent.h"
#include "common/array.h"
#include "common/log.h"
#include "lib/clock.h"
#include "lib/run_dir.h"

/* One device's arrival is a burst of events, which should cost one scan. */
#define SETTLE_NS (100 * NSEC_PER_MSEC)
#define POLL_NS NSEC_PER_SEC
/* Inside a user namespace the socket opens but stays silent. */
#define SAFETY_POLL_NS (30 * NSEC_PER_SEC)

struct hotplug {
	struct udev *udev;
	struct udev_monitor *monitor;
	struct asicmon_events *events;
	int spec_changes; /* inotify, or -1 */
	struct loop_source *timer;
};

/* At each scan, since a folder may have been made, or made anew. */
static void watch_spec_folders(const struct agent *agent)
{
	for (const char *const *folder = sampler_spec_folders(agent->sampler); *folder; folder++)
		inotify_add_watch(agent->hotplug->spec_changes, *folder,
				  IN_CLOSE_WRITE | IN_CREATE | IN_MOVE | IN_DELETE | IN_ATTRIB);
}

static void scan(void *context)
{
	struct agent *agent = context;
	uint64_t period_ns = agent->hotplug->monitor ? SAFETY_POLL_NS : POLL_NS;

	watch_spec_folders(agent);
	if (sampler_rescan(agent->sampler))
		period_ns = POLL_NS;
	else
		agent_after_scan(agent);
	loop_set_deadline(agent->hotplug->timer, monotonic_ns() + period_ns);
}

/* Hosts that run containers add and remove these all day. */
static bool is_noise(struct udev_device *device)
{
	static const char *const subsystems[] = { "net", "queues", "block", "bdi", "slab" };
	const char *subsystem = udev_device_get_subsystem(device) ?: "";

	for (size_t i = 0; i < ARRAY_SIZE(subsystems); i++) {
		if (!strcmp(subsystem, subsystems[i]))
			return true;
	}
	return !strcmp(udev_device_get_action(device) ?: "", "change");
}

static bool drain_udev(struct udev_monitor *monitor)
{
	struct udev_device *device;
	bool changed = false;

	while ((device = udev_monitor_receive_device(monitor))) {
		changed |= !is_noise(device);
		udev_device_unref(device);
	}
	return changed || errno == ENOBUFS;
}

static bool drain_module(struct asicmon_events *events)
{
	const struct asicmon_event *event;
	bool changed = false;

	while (asicmon_events_next(events, &event) > 0) {
		enum asicmon_event_type type = asicmon_event_get_type(event);

		changed |= type == ASICMON_EVENT_ADDED || type == ASICMON_EVENT_REMOVED ||
			   type == ASICMON_EVENT_LOST;
	}
	return changed;
}

static bool drain_spec_changes(int fd)
{
	char events[4096];
	bool changed = false;

	while (read(fd, events, sizeof(events)) > 0)
		changed = true;
	return changed;
}

static void take_events(void *context)
{
	struct hotplug *hotplug = context;
	bool changed = hotplug->monitor && drain_udev(hotplug->monitor);
	uint64_t settled_ns = monotonic_ns() + SETTLE_NS;

	changed |= hotplug->events && drain_module(hotplug->events);
	changed |= drain_spec_changes(hotplug->spec_changes);
	if (changed && settled_ns < loop_deadline(hotplug->timer))
		loop_set_deadline(hotplug->timer, settled_ns);
}

/* The kernel's own events come whether or not udevd runs. */
static int listen_to_udev(struct hotplug *hotplug, struct loop *loop)
{
	hotplug->udev = udev_new();
	if (hotplug->udev)
		hotplug->monitor = udev_monitor_new_from_netlink(hotplug->udev, "kernel");
	if (hotplug->monitor && udev_monitor_enable_receiving(hotplug->monitor) < 0)
		hotplug->monitor = udev_monitor_unref(hotplug->monitor);
	if (!hotplug->monitor)
		log_warning("cannot hear of hotplug; looking for devices every second instead");
	else if (!loop_add(loop, udev_monitor_get_fd(hotplug->monitor), take_events, hotplug))
		return agent_out_of_memory();
	return 0;
}

static int listen_to_module(struct hotplug *hotplug, struct agent *agent)
{
	int err = asicmon_events_open(agent->host, &hotplug->events);

	if (err)
		log_warning("cannot hear the module's events: %s", strerror(-err));
	else if (!loop_add(agent->loop, asicmon_events_fd(hotplug->events), take_events, hotplug))
		return agent_out_of_memory();
	return 0;
}

static int start(struct agent *agent)
{
	struct hotplug *hotplug = calloc(1, sizeof(*hotplug));

	agent->hotplug = hotplug;
	if (!hotplug)
		return agent_out_of_memory();
	hotplug->spec_changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	hotplug->timer = loop_add(agent->loop, -1, scan, agent);
	if (!hotplug->timer || !loop_add(agent->loop, hotplug->spec_changes, take_events, hotplug))
		return agent_out_of_memory();
	/* Something may have come between the first scan and our subscriptions. */
	loop_set_deadline(hotplug->timer, monotonic_ns() + POLL_NS);

	/* A copied tree sends no events, and is only polled. */
	if (agent->options.sampler.sysroot) {
		if (!strcmp(agent->options.sampler.run_dir, RUN_DIR_SYSTEM))
			log_warning(
				"this host's clients will take the sysroot's devices for its own; see --run-dir");
		return 0;
	}
	if (!asicmon_module_loaded(agent->host))
		log_info("the asicmon module is not loaded; publishing in %s",
			 agent->options.sampler.run_dir);
	return listen_to_udev(hotplug, agent->loop) ?: listen_to_module(hotplug, agent);
}

static void stop(struct agent *agent)
{
	struct hotplug *hotplug = agent->hotplug;

	if (!hotplug)
		return;
	if (hotplug->spec_changes >= 0)
		close(hotplug->spec_changes);
	asicmon_events_close(hotplug->events);
	udev_monitor_unref(hotplug->monitor);
	udev_unref(hotplug->udev);
	free(hotplug);
}

static void reload(struct agent *agent)
{
	loop_set_deadline(agent->hotplug->timer, 0);
}

const struct agent_part hotplug_part = { .start = start, .stop = stop, .reload = reload };
