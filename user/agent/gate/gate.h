/* SPDX-License-Identifier: MIT */
/* What the files of the gatekeeper share. It keeps the gates as the module's ledger says. */
#ifndef AGENT_GATE_GATE_H
#define AGENT_GATE_GATE_H

#include <limits.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "agent/agent.h"
#include "agent/gate/pins.h"

#define GATE_MAX_NODES 256
#define GATE_MAX_MONITORS 16
#define GATE_MAX_SHOWN_USERS 32
#define GATE_SETTING_SIZE 2048

struct node_set {
	size_t count;
	struct node {
		struct gate_node key;
		bool from_spec;
	} items[GATE_MAX_NODES];
};

struct gate {
	LIST_ENTRY(gate) link;
	char id[ASICMON_ID_SIZE];
	char parent[ASICMON_ID_SIZE];
	uint64_t handle; /* 0 while the device is absent */
	struct node_set nodes;
	size_t spec_node_count; /* when @nodes were last looked for */
	uint64_t holder; /* the cgroup that the nodes are open to, or 0 */
	bool unwritten; /* the map may not have all that */

	/* The lease that has the device, or 0, and whether it was let in. */
	uint64_t lease;
	enum asicmon_lease_state lease_state;
	bool admitted;

	/* Processes that should not have it open, as of the last survey. */
	bool surveyed, occupied;
	size_t user_count;
	pid_t users[GATE_MAX_SHOWN_USERS];
};

struct gate_settings {
	char devices[GATE_SETTING_SIZE];
	char monitors[GATE_SETTING_SIZE];
};

struct gatekeeper {
	struct agent *agent;
	struct gate_settings settings;
	struct pins *pins; /* NULL while no gate is on */
	bool bystander; /* there may be gates that this agent cannot keep */
	LIST_HEAD(, gate) gates;

	char own_cgroup[PATH_MAX];
	size_t monitor_count;
	struct monitor {
		const char *cgroup;
		uint64_t id; /* as in the map, or 0 */
	} monitors[GATE_MAX_MONITORS];

	int ledger; /* -1 while no gate is on */
	struct loop_source *wakeup;
	struct survey *survey; /* NULL unless one is under way */
	struct loop_source *survey_done;
	struct asicmon_lease_info **surveyed_leases; /* as they were when it began */
	uint64_t survey_due_ns;
	uint64_t survey_delay_ns;
};

/* gate.c: which devices are gated. */
struct gate *gate_find(const struct gatekeeper *keeper, const char *id);
/* These three are for the agent's start. */
int gates_recall(struct gatekeeper *keeper);
void gates_clear_lapsed(struct gatekeeper *keeper);
void gates_add_configured(struct gatekeeper *keeper);
/* Returns NULL after a success, and else why not. */
const char *gate_switch_on(struct gatekeeper *keeper, const char *id);
void gate_switch_off(struct gatekeeper *keeper, struct gate *gate);
void gate_refresh_nodes(struct gatekeeper *keeper, struct gate *gate);
/* Opens the nodes to @cgroup alone, or to nobody for 0. False if they may not be so. */
bool gate_open_to(struct gatekeeper *keeper, struct gate *gate, uint64_t cgroup);

/* nodes.c: how a device can be opened. */
bool node_from_mode(struct gate_node *node, mode_t mode, unsigned int major, unsigned int minor);
bool nodes_have(const struct node_set *nodes, const struct gate_node *node);
void nodes_add(struct node_set *nodes, const struct gate_node *node, bool from_spec);
/* Adds those in the device's sysfs directory, and those that its spec gives to it alone. */
void nodes_find(struct node_set *nodes, const struct sampler *sampler,
		const struct asicmon_device_info *info);
size_t nodes_in_spec(const struct sampler *sampler, const char *id);
/* Such as "/dev/nvme0", or "195:0" if sysfs does not know it. */
void node_name(const struct gate_node *node, char name[PATH_MAX]);

/* monitors.c: who may open a gated device with no lease. */
int monitors_parse(struct gatekeeper *keeper);
/* Returns NULL after a success, and else why not. */
const char *monitors_admit(struct gatekeeper *keeper);
void monitors_refresh(struct gatekeeper *keeper);
void monitors_dismiss_agent(struct gatekeeper *keeper);
bool monitors_include(const struct gatekeeper *keeper, const char *cgroup, int64_t uid);

/* handshake.c: answering the module. */
int handshake_start(struct gatekeeper *keeper);
void handshake_stop(struct gatekeeper *keeper);
/* Brings every gate in line with the ledger. */
void handshake_review(struct gatekeeper *keeper);
/* Tells the module of the gate, if the device is there. */
int handshake_announce(struct gatekeeper *keeper, const struct gate *gate);

/* tenants.c */
/* Whether opening a gate to @cgroup would let in other users than @owner and root. */
bool tenants_share(const char *cgroup, uid_t owner);

/* routes.c */
int gate_add_routes(struct gatekeeper *keeper);

#endif
