// SPDX-License-Identifier: MIT
/*
 * A lease with a gated device waits twice for the agent. While it is pending, we
 * make sure that no stranger has the device open, and then open the gate to its
 * cgroup. While it drains, we shut the gate and wait for its processes to let go.
 * All of this is worked out from the ledger, so a new agent carries on where the
 * last one died.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/gate/gate.h"
#include "agent/gate/survey.h"
#include "common/cgroup_fs.h"
#include "common/log.h"
#include "lib/clock.h"
#include "lib/ledger.h"

#define FIRST_SURVEY_DELAY_NS (20 * NSEC_PER_MSEC)
#define LAST_SURVEY_DELAY_NS (2 * NSEC_PER_SEC)

/* Whoever holds a device may use its partitions. */
static bool has_device(const struct asicmon_lease_info *lease, const struct gate *gate)
{
	for (size_t i = 0; i < lease->tile_count && !(lease->flags & ASICMON_LEASE_MAINTENANCE);
	     i++) {
		const struct asicmon_lease_tile *tile = lease->tiles[i];

		if (!(tile->flags & (ASICMON_HELD_LOST | ASICMON_HELD_REMOVED)) &&
		    (tile->handle == gate->handle || strcmp(tile->id, gate->parent) == 0))
			return true;
	}
	return false;
}

static const struct asicmon_lease_info *find_lease(struct asicmon_lease_info **leases,
						   const struct gate *gate)
{
	while (*leases && !has_device(*leases, gate))
		leases++;
	return *leases;
}

static bool awaits_answer(const struct asicmon_lease_info *lease)
{
	bool gated = false;

	for (size_t i = 0; i < lease->tile_count; i++)
		gated |= lease->tiles[i]->level == ASICMON_LEVEL_GATED;
	return gated &&
	       (lease->state == ASICMON_LEASE_PENDING || lease->state == ASICMON_LEASE_DRAINING);
}

int handshake_announce(struct gatekeeper *keeper, const struct gate *gate)
{
	uint32_t flags = ASICMON_GATE_ON | (gate->occupied ? ASICMON_GATE_OCCUPIED : 0);

	return gate->handle ? ledger_set_gate(keeper->ledger, gate->handle, flags) : 0;
}

/* The ledger's copy of the path may be cut short. "" if the cgroup is gone. */
static void find_cgroup(const struct asicmon_lease_info *lease, char cgroup[PATH_MAX])
{
	if (cgroup_to_id(lease->cgroup) == lease->cgroup_id)
		memcpy(cgroup, lease->cgroup, strlen(lease->cgroup) + 1);
	else if (!cgroup_from_id(lease->cgroup_id, cgroup))
		cgroup[0] = '\0';
}

/* Notes the processes that have the device open and should not. */
static void note_users(struct gatekeeper *keeper, struct gate *gate, const struct survey_user *user)
{
	const struct asicmon_lease_info *lease = find_lease(keeper->surveyed_leases, gate);
	bool was_occupied = gate->occupied;
	char cgroup[PATH_MAX] = "";
	pid_t last = 0;

	if (lease && lease->state != ASICMON_LEASE_DRAINING)
		find_cgroup(lease, cgroup);
	gate->user_count = 0;
	for (; user && gate->user_count < GATE_MAX_SHOWN_USERS; user = user->next) {
		if (user->pid != last && nodes_have(&gate->nodes, &user->node) &&
		    !(*cgroup && cgroup_contains(cgroup, user->cgroup)) &&
		    !monitors_include(keeper, user->cgroup, user->uid))
			gate->users[gate->user_count++] = last = user->pid;
	}
	gate->surveyed = true;
	/* While it drains, the lease itself keeps others waiting. */
	gate->occupied = gate->user_count && !(lease && lease->state == ASICMON_LEASE_DRAINING);
	if (gate->occupied && !was_occupied)
		log_warning("%s cannot be leased while process %d has it open", gate->id,
			    gate->users[0]);
	if (gate->occupied != was_occupied)
		handshake_announce(keeper, gate);
}

/* False if the lease has been answered, or has moved on since the survey began. */
static bool was_surveyed(const struct gatekeeper *keeper, const struct asicmon_lease_info *lease,
			 bool *in_use)
{
	const struct gate *gate;

	*in_use = false;
	LIST_FOREACH(gate, &keeper->gates, link) {
		if (!has_device(lease, gate))
			continue;
		if (gate->lease != lease->id || gate->lease_state != lease->state || gate->admitted)
			return false;
		*in_use |= gate->user_count > 0;
	}
	return true;
}

static enum asicmon_refusal admit(struct gatekeeper *keeper, const struct asicmon_lease_info *lease)
{
	char cgroup[PATH_MAX];
	struct gate *gate;

	find_cgroup(lease, cgroup);
	if (!*cgroup)
		return ASICMON_REFUSAL_GATE_FAILED;
	if (tenants_share(cgroup, lease->uid))
		return ASICMON_REFUSAL_SHARED_CGROUP;
	LIST_FOREACH(gate, &keeper->gates, link) {
		if (gate->lease != lease->id)
			continue;
		gate->admitted = true;
		/* With no node to shut, the lease would not be what it claims. */
		if (!gate->nodes.count || !gate_open_to(keeper, gate, lease->cgroup_id))
			return ASICMON_REFUSAL_GATE_FAILED;
	}
	return ASICMON_REFUSAL_NONE;
}

static void answer(struct gatekeeper *keeper, const struct asicmon_lease_info *lease)
{
	bool in_use;

	if (!awaits_answer(lease) || !was_surveyed(keeper, lease, &in_use))
		return;
	if (lease->state == ASICMON_LEASE_PENDING)
		ledger_answer(keeper->ledger, lease,
			      in_use ? ASICMON_REFUSAL_OCCUPIED : admit(keeper, lease));
	else if (!in_use)
		ledger_answer(keeper->ledger, lease, ASICMON_REFUSAL_NONE);
}

static void end_survey(struct gatekeeper *keeper)
{
	loop_remove(keeper->survey_done);
	survey_free(keeper->survey);
	asicmon_lease_list_free(keeper->surveyed_leases);
	keeper->survey_done = NULL;
	keeper->survey = NULL;
	keeper->surveyed_leases = NULL;
}

static void take_survey(void *context)
{
	struct gatekeeper *keeper = context;
	const struct survey_user *users;
	struct gate *gate;

	if (survey_users(keeper->survey, &users)) {
		LIST_FOREACH(gate, &keeper->gates, link)
			note_users(keeper, gate, users);
		for (size_t i = 0; keeper->surveyed_leases[i]; i++)
			answer(keeper, keeper->surveyed_leases[i]);
	}
	end_survey(keeper);
	handshake_review(keeper);
}

/* Takes over @leases. */
static void start_survey(struct gatekeeper *keeper, struct asicmon_lease_info **leases)
{
	struct gate_node *nodes;
	const struct gate *gate;
	size_t count = 0;

	keeper->surveyed_leases = leases;
	keeper->survey_due_ns = monotonic_ns() + keeper->survey_delay_ns;
	keeper->survey_delay_ns = MIN(keeper->survey_delay_ns * 2, LAST_SURVEY_DELAY_NS);
	LIST_FOREACH(gate, &keeper->gates, link)
		count += gate->nodes.count;
	nodes = calloc(count + 1, sizeof(*nodes));
	count = 0;
	LIST_FOREACH(gate, &keeper->gates, link) {
		for (size_t i = 0; nodes && i < gate->nodes.count; i++)
			nodes[count++] = gate->nodes.items[i].key;
	}
	keeper->survey = nodes ? survey_start(nodes, count) : NULL;
	if (keeper->survey)
		keeper->survey_done = loop_add(keeper->agent->loop, survey_fd(keeper->survey),
					       take_survey, keeper);
	if (!keeper->survey_done)
		end_survey(keeper);
}

/*
 * A lease that is older than the gate, or that is on the device's parent, was never put to us.
 * Its cgroup may be one that others share, even the root.
 */
static bool admit_unasked(const struct gate *gate, const struct asicmon_lease_info *lease)
{
	char cgroup[PATH_MAX];

	for (size_t i = 0; i < lease->tile_count; i++) {
		if (lease->tiles[i]->handle == gate->handle &&
		    lease->tiles[i]->level == ASICMON_LEVEL_GATED)
			return true;
	}
	find_cgroup(lease, cgroup);
	if (*cgroup && !tenants_share(cgroup, lease->uid))
		return true;
	log_warning("%s stays shut to lease %" PRIu64 ", which has no cgroup of its own", gate->id,
		    lease->id);
	return false;
}

/* Returns whether the gate waits for a survey. */
static bool follow_lease(struct gatekeeper *keeper, struct gate *gate,
			 const struct asicmon_lease_info *lease)
{
	enum asicmon_lease_state state = lease ? lease->state : ASICMON_LEASE_ENDED;
	uint64_t id = lease ? lease->id : 0;
	bool open;

	if (id != gate->lease || state != gate->lease_state) {
		gate->lease = id;
		gate->lease_state = state;
		gate->admitted =
			lease && state == ASICMON_LEASE_ACTIVE && admit_unasked(gate, lease);
		keeper->survey_due_ns = 0;
		keeper->survey_delay_ns = FIRST_SURVEY_DELAY_NS;
		if (state == ASICMON_LEASE_PENDING)
			gate_refresh_nodes(keeper, gate);
	}
	open = lease && gate->admitted;
	gate_open_to(keeper, gate, open ? lease->cgroup_id : 0);
	return !gate->surveyed || gate->user_count || (lease && awaits_answer(lease) && !open);
}

void handshake_review(struct gatekeeper *keeper)
{
	struct asicmon_lease_info **leases;
	struct asicmon_ledger_get totals;
	bool wanted = false;
	struct gate *gate;

	if (!keeper->wakeup)
		return;
	ledger_get(keeper->ledger, &totals);
	if (asicmon_lease_list(keeper->agent->host, &leases) < 0) {
		loop_set_deadline(keeper->wakeup, monotonic_ns() + FIRST_SURVEY_DELAY_NS);
		return;
	}
	LIST_FOREACH(gate, &keeper->gates, link)
		wanted |= follow_lease(keeper, gate, find_lease(leases, gate));
	if (wanted && !keeper->survey && monotonic_ns() >= keeper->survey_due_ns)
		start_survey(keeper, leases);
	else
		asicmon_lease_list_free(leases);
	loop_set_deadline(keeper->wakeup,
			  wanted && !keeper->survey ? keeper->survey_due_ns : LOOP_NEVER);
}

static void wake(void *keeper)
{
	handshake_review(keeper);
}

int handshake_start(struct gatekeeper *keeper)
{
	int ledger;

	/* One that is under way does not cover a gate that is new. */
	end_survey(keeper);
	if (keeper->wakeup)
		return 0;
	ledger = ledger_open(keeper->agent->host);
	if (ledger < 0)
		return ledger;
	keeper->wakeup = loop_add(keeper->agent->loop, ledger, wake, keeper);
	if (!keeper->wakeup) {
		close(ledger);
		return -ENOMEM;
	}
	keeper->ledger = ledger;
	return 0;
}

void handshake_stop(struct gatekeeper *keeper)
{
	end_survey(keeper);
	loop_remove(keeper->wakeup);
	if (keeper->wakeup)
		close(keeper->ledger);
	keeper->wakeup = NULL;
	keeper->ledger = -1;
}
