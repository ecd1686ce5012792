// SPDX-License-Identifier: MIT
/* Where to look for the processes behind a lease or a device. The child checks whose they are. */
#include "collect.h"
#include "common/cgroup_fs.h"
#include "common/device_name.h"
#include "common/identity.h"

/* A lease's cgroup may be a whole login session, which is no part of its job. */
static void add_holder(const struct asicmon_lease_info *lease, json_t *order)
{
	char job[IDENTITY_JOB_SIZE];

	if (strstr(lease->cgroup, "/" JOB_CGROUP_PREFIX) || *identity_job(lease->cgroup, job))
		json_array_append_new(json_object_get(order, "cgroups"),
				      json_string(lease->cgroup));
	else if (lease->pid)
		json_array_append_new(json_object_get(order, "pids"), json_integer(lease->pid));
}

bool holders_of_lease(const struct agent *agent, uint64_t id, json_t *order)
{
	struct asicmon_lease_info *lease;

	if (asicmon_lease_find(agent->host, id, &lease))
		return false;
	add_holder(lease, order);
	asicmon_lease_info_free(lease);
	return true;
}

static bool has_tile_of(const struct asicmon_lease_info *lease, const char *id)
{
	for (const struct asicmon_lease_tile *const *tile = lease->tiles; *tile; tile++) {
		if (!strcmp((*tile)->id, id))
			return !(lease->flags & ASICMON_LEASE_MAINTENANCE);
	}
	return false;
}

static void add_users(const struct agent *agent, const char *id, json_t *order)
{
	uint64_t time_ns;
	const struct asimov_processes *processes = sampler_processes(agent->sampler, id, &time_ns);
	struct asicmon_lease_info **leases;

	for (size_t i = 0; processes && i < processes->count; i++)
		json_array_append_new(json_object_get(order, "pids"),
				      json_integer(processes->items[i].pid));
	if (asicmon_lease_list(agent->host, &leases) < 0)
		return;
	for (struct asicmon_lease_info **lease = leases; *lease; lease++) {
		if (has_tile_of(*lease, id))
			add_holder(*lease, order);
	}
	asicmon_lease_list_free(leases);
}

bool holders_of_device(const struct agent *agent, const char *name, json_t *order)
{
	struct asicmon_device **devices;
	bool found = false;

	if (asicmon_list(agent->host, &devices) < 0)
		return false;
	for (struct asicmon_device **device = devices; *device && !found; device++) {
		const char *id = asicmon_device_id(*device);

		found = *name && device_has_name(id, "", name);
		if (found)
			add_users(agent, id, order);
	}
	asicmon_list_free(devices);
	return found;
}
