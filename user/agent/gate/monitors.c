// SPDX-License-Identifier: MIT
/* The agent's workers must read gated devices, and so may the services that are listed. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/gate/gate.h"
#include "common/cgroup_fs.h"
#include "common/log.h"

#define OWN_CGROUP "/asicmond"

int monitors_parse(struct gatekeeper *keeper)
{
	char *rest, *path;

	for (path = strtok_r(keeper->settings.monitors, " ,", &rest); path;
	     path = strtok_r(NULL, " ,", &rest)) {
		if (path[0] != '/' || path[strlen(path) - 1] == '/' ||
		    keeper->monitor_count == GATE_MAX_MONITORS) {
			log_error(
				"[gate] monitors takes up to %d cgroups such as /monitor.slice, not '%s'",
				GATE_MAX_MONITORS, path);
			return -EINVAL;
		}
		keeper->monitors[keeper->monitor_count++].cgroup = path;
	}
	return 0;
}

static void move_workers(void)
{
	char path[64], *word = NULL;
	size_t size = 0;
	FILE *children;

	snprintf(path, sizeof(path), "/proc/self/task/%d/children", getpid());
	children = fopen(path, "re");
	if (!children)
		return;
	while (getdelim(&word, &size, ' ', children) > 0)
		cgroup_write(OWN_CGROUP, "cgroup.procs", word);
	free(word);
	fclose(children);
}

/* With no service manager all of root's processes are there, and would pass as the agent. */
static int leave_root_cgroup(struct gatekeeper *keeper)
{
	int err = cgroup_create(OWN_CGROUP) ?: cgroup_move(OWN_CGROUP, getpid());

	if (err)
		return err;
	move_workers();
	memcpy(keeper->own_cgroup, OWN_CGROUP, sizeof(OWN_CGROUP));
	return 0;
}

static bool is_listed(const struct gatekeeper *keeper, uint64_t id)
{
	for (size_t i = 0; i < keeper->monitor_count; i++) {
		if (keeper->monitors[i].id == id)
			return true;
	}
	return false;
}

/* A service gets a new cgroup each time that it starts. */
void monitors_refresh(struct gatekeeper *keeper)
{
	const uint32_t everyone = GATE_EVERYONE;

	for (size_t i = 0; i < keeper->monitor_count; i++) {
		struct monitor *monitor = &keeper->monitors[i];
		uint64_t id = cgroup_to_id(monitor->cgroup);

		if (id == monitor->id)
			continue;
		pins_delete(keeper->pins, PIN_MONITORS, &monitor->id);
		monitor->id = id && !pins_set(keeper->pins, PIN_MONITORS, &id, &everyone) ? id : 0;
	}
}

/* Those that an earlier agent let in. */
static void dismiss_others(struct gatekeeper *keeper, uint64_t own_id)
{
	uint64_t id, next;
	bool more = pins_next(keeper->pins, PIN_MONITORS, NULL, &next);

	while (more) {
		id = next;
		more = pins_next(keeper->pins, PIN_MONITORS, &id, &next);
		if (id != own_id && !is_listed(keeper, id))
			pins_delete(keeper->pins, PIN_MONITORS, &id);
	}
}

const char *monitors_admit(struct gatekeeper *keeper)
{
	uint32_t uid = getuid();
	uint64_t id;

	if (cgroup_of_process(getpid(), keeper->own_cgroup) ||
	    (strcmp(keeper->own_cgroup, "/") == 0 && leave_root_cgroup(keeper)))
		return "the agent cannot get a cgroup of its own";
	id = cgroup_to_id(keeper->own_cgroup);
	if (!id || pins_set(keeper->pins, PIN_MONITORS, &id, &uid))
		return "the agent cannot let its own workers through";
	for (size_t i = 0; i < keeper->monitor_count; i++)
		keeper->monitors[i].id = 0;
	monitors_refresh(keeper);
	dismiss_others(keeper, id);
	return NULL;
}

void monitors_dismiss_agent(struct gatekeeper *keeper)
{
	dismiss_others(keeper, 0);
}

bool monitors_include(const struct gatekeeper *keeper, const char *cgroup, int64_t uid)
{
	for (size_t i = 0; i < keeper->monitor_count; i++) {
		if (cgroup_contains(keeper->monitors[i].cgroup, cgroup))
			return true;
	}
	return uid == getuid() && strcmp(cgroup, keeper->own_cgroup) == 0;
}
