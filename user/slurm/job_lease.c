// SPDX-License-Identifier: MIT
/*
 * The first slurmstepd of a job takes the lease, and later ones open it. So it lasts while the
 * job has a step here, and nothing has to clear up after a crash. Steps that start together
 * need no lock: they ask for the same tiles, and the loser finds the winner's lease.
 */
#include <errno.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "grant.h"
#include "step.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define TRIES_A_SECOND 10
#define LOAD_TRIES 3

/* We are in .../job_N/step_M/slurm. If Slurm makes no cgroups, tasks stay in ours. */
static void find_job_cgroup(struct step *step)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX - sizeof(CGROUP_ROOT)], *end;
	struct stat status;

	while (file && fgets(line, sizeof(line), file)) {
		end = strstr(line, "/step_");
		if (strncmp(line, "0::", 3) != 0 || !end)
			continue;
		*end = '\0';
		snprintf(step->job_cgroup, sizeof(step->job_cgroup), CGROUP_ROOT "%s", line + 3);
		if (!stat(step->job_cgroup, &status))
			step->cgroup_id = status.st_ino;
	}
	if (file)
		fclose(file);
}

bool job_has_batch_step_here(const struct step *step)
{
	char path[PATH_MAX + 16];

	snprintf(path, sizeof(path), "%s/step_batch", step->job_cgroup);
	return step->cgroup_id && !access(path, F_OK);
}

static bool join(struct step *step)
{
	struct asicmon_lease_info **leases = NULL;

	if (asicmon_lease_list(step->host, &leases) < 0)
		return false;
	for (size_t i = 0; leases[i] && !step->lease; i++) {
		const struct asicmon_lease_info *lease = leases[i];

		if (lease->uid == step->uid && !strcmp(lease->job, step->label) &&
		    (!step->cgroup_id || lease->cgroup_id == step->cgroup_id))
			asicmon_lease_open(step->host, lease->id, &step->lease);
	}
	asicmon_lease_list_free(leases);
	return step->lease;
}

/* slurmstepd itself sets this variable, to the switches above the node and then its name. */
static int find_node_index(spank_t spank, const char *nodes)
{
	void *list = slurm_hostlist_create(nodes);
	char address[1024] = "", *name = address;
	int index = -1;

	if (!list)
		return -1;
	spank_getenv(spank, "SLURM_TOPOLOGY_ADDR", address, sizeof(address));
	for (; name && index < 0; strsep(&name, "."))
		index = slurm_hostlist_find(list, name);
	slurm_hostlist_destroy(list);
	return index;
}

static bool read_detail(spank_t spank, struct step *step, const slurm_job_info_t *job,
			struct grant *grant)
{
	int node;

	if (!job->gres_detail_cnt)
		return true;
	node = find_node_index(spank, job->nodes);
	if (node < 0 || (uint32_t)node >= job->gres_detail_cnt) {
		snprintf(step->problem, sizeof(step->problem),
			 "cannot find this node among the job's, %s", job->nodes);
		return false;
	}
	if (grant_read(grant, step->dir, job->gres_detail_str[node] ?: ""))
		return true;
	snprintf(step->problem, sizeof(step->problem), "%s", grant->problem);
	return false;
}

/* Slurm tells no plugin and no task of a generic resource, so we ask the controller. */
static bool ask_controller(spank_t spank, struct step *step, struct grant *grant)
{
	const slurm_job_info_t *job = NULL;
	job_info_msg_t *reply = NULL;
	bool known;

	for (int i = 0; i < LOAD_TRIES; i++) {
		if (slurm_load_job(&reply, step->job_id, SHOW_DETAIL | SHOW_ALL) == SLURM_SUCCESS)
			break;
	}
	/* The id of an array or of a heterogeneous job brings all its members. */
	for (uint32_t i = 0; reply && i < reply->record_count; i++) {
		if (reply->job_array[i].job_id == step->job_id)
			job = &reply->job_array[i];
	}
	if (!job)
		snprintf(step->problem, sizeof(step->problem),
			 "cannot ask slurmctld what it granted: %s",
			 reply ? "it has no such job" : slurm_strerror(errno));
	known = job && read_detail(spank, step, job, grant);
	slurm_free_job_info_msg(reply);
	return known;
}

/* The last job's lease may still be draining, or another step may be taking ours. */
static bool may_pass(int err, const struct asicmon_request *request)
{
	return (err == -EBUSY || err == -EDQUOT || err == -EINTR) &&
	       request->out_refusal != ASICMON_REFUSAL_OUT_OF_SERVICE &&
	       request->out_refusal != ASICMON_REFUSAL_SHARED_CGROUP;
}

static void take(struct step *step, const struct grant *grant)
{
	struct asicmon_request request = {
		.size = sizeof(request),
		.flags = ASICMON_LEASE_FOR_USER,
		.names = (const char *const *)grant->names,
		.job = step->label,
		.cgroup_id = step->cgroup_id,
		.uid = step->uid,
	};

	for (unsigned int tries = 0;; tries++) {
		int err = asicmon_lease_request(step->host, &request, &step->lease);

		if (!err || join(step))
			return;
		if (!may_pass(err, &request) || tries > step->timeout_s * TRIES_A_SECOND)
			break;
		usleep(1000000 / TRIES_A_SECOND);
	}
	snprintf(step->problem, sizeof(step->problem), "no lease on %s%s: %s", grant->names[0],
		 grant->count > 1 ? " and the rest" : "", request.out_reason);
}

void job_lease_obtain(spank_t spank, struct step *step)
{
	static struct grant grant;
	int err = asicmon_open(NULL, &step->host);

	if (err) {
		snprintf(step->problem, sizeof(step->problem), "cannot reach the module: %s",
			 strerror(-err));
		return;
	}
	snprintf(step->label, sizeof(step->label), "%u", step->job_id);
	find_job_cgroup(step);
	if (!join(step) && ask_controller(spank, step, &grant) && grant.count)
		take(step, &grant);
	grant_clear(&grant);
}
