// SPDX-License-Identifier: MIT
/* The pinned maps say which devices are gated. The module is told, and never asked. */
#include "agent/gate/gate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "lib/ledger.h"

struct gate *gate_find(const struct gatekeeper *keeper, const char *id)
{
	struct gate *gate;

	LIST_FOREACH(gate, &keeper->gates, link) {
		if (strcmp(gate->id, id) == 0)
			break;
	}
	return gate;
}

static struct gate *gate_new(struct gatekeeper *keeper, const char *id)
{
	struct gate *gate = calloc(1, sizeof(*gate));

	if (!gate)
		return NULL;
	memcpy(gate->id, id, strnlen(id, sizeof(gate->id) - 1));
	LIST_INSERT_HEAD(&keeper->gates, gate, link);
	return gate;
}

/* -ENODEV unless the module has the device. */
static int read_info(struct asicmon *host, const char *id, struct asicmon_device_info *info)
{
	struct asicmon_sample *sample = asicmon_sample_new();
	struct asicmon_device *device = NULL;
	int err = sample ? asicmon_find(host, id, &device) : -ENOMEM;

	if (!err)
		err = asicmon_read(device, sample);
	if (!err)
		*info = *asicmon_sample_info(sample);
	if (!err && (asicmon_sample_gone(sample) || !info->handle))
		err = -ENODEV;
	asicmon_device_unref(device);
	asicmon_sample_free(sample);
	return err;
}

bool gate_open_to(struct gatekeeper *keeper, struct gate *gate, uint64_t cgroup)
{
	struct gate_entry entry = { .holder = cgroup };
	int err = 0;

	if (gate->holder == cgroup && !gate->unwritten)
		return true;
	memcpy(entry.device, gate->id, sizeof(entry.device));
	for (size_t i = 0; i < gate->nodes.count; i++) {
		entry.from_spec = gate->nodes.items[i].from_spec;
		err = pins_set(keeper->pins, PIN_NODES, &gate->nodes.items[i].key, &entry) ?: err;
	}
	if (err)
		log_error("cannot move the gate of %s: %s", gate->id, strerror(-err));
	gate->holder = cgroup;
	gate->unwritten = err;
	return !err;
}

static void replace_nodes(struct gatekeeper *keeper, struct gate *gate,
			  const struct node_set *nodes)
{
	struct gate_entry entry;

	for (size_t i = 0; i < gate->nodes.count; i++) {
		const struct gate_node *node = &gate->nodes.items[i].key;

		/* The number may have passed to another gated device. */
		if (!nodes_have(nodes, node) && !pins_get(keeper->pins, PIN_NODES, node, &entry) &&
		    strcmp(entry.device, gate->id) == 0)
			pins_delete(keeper->pins, PIN_NODES, node);
	}
	gate->nodes = *nodes;
	gate->unwritten = true;
	gate_open_to(keeper, gate, gate->holder);
}

void gate_refresh_nodes(struct gatekeeper *keeper, struct gate *gate)
{
	const struct sampler *sampler = keeper->agent->sampler;
	struct asicmon_device_info info = { 0 };
	int err = read_info(keeper->agent->host, gate->id, &info);
	struct node_set nodes = { 0 };

	if (err && err != -ENODEV)
		return;
	gate->spec_node_count = nodes_in_spec(sampler, gate->id);
	if (!err && info.driver[0]) {
		nodes_find(&nodes, sampler, &info);
		/* A spec whose worker is down must not open the gate. */
		for (size_t i = 0; !gate->spec_node_count && i < gate->nodes.count; i++) {
			if (gate->nodes.items[i].from_spec)
				nodes_add(&nodes, &gate->nodes.items[i].key, true);
		}
	}
	replace_nodes(keeper, gate, &nodes);
	memcpy(gate->parent, info.parent, sizeof(gate->parent));
	if (gate->handle == (err ? 0 : info.handle))
		return;
	gate->handle = err ? 0 : info.handle;
	err = handshake_announce(keeper, gate);
	if (err)
		log_error("cannot tell the module that %s is gated: %s", gate->id, strerror(-err));
}

static const char *check_device(struct gatekeeper *keeper, const char *id)
{
	const struct sampler *sampler = keeper->agent->sampler;
	struct asicmon_device_info info;
	struct node_set nodes = { 0 };

	if (!asicmon_module_loaded(keeper->agent->host))
		return "leases need the asicmon module, which is not loaded";
	if (read_info(keeper->agent->host, id, &info))
		return "the module has no such device";
	if (info.flags & ASICMON_DEVICE_COOPERATING)
		return "it needs no gate, since its tiles are reached only through leases";
	if (sampler_child(sampler, id, 0))
		return "it is partitioned; gate its partitions";
	nodes_find(&nodes, sampler, &info);
	return nodes.count ? NULL : "it has no device node of its own";
}

static void remove_if_unused(struct gatekeeper *keeper)
{
	if (!LIST_EMPTY(&keeper->gates))
		return;
	handshake_stop(keeper);
	pins_remove(keeper->pins);
	keeper->pins = NULL;
}

static const char *add_gate(struct gatekeeper *keeper, const char *id)
{
	const char *problem = NULL;
	const uint32_t unused = 0;
	struct gate *gate = NULL;

	if (!keeper->pins)
		problem = pins_install(&keeper->pins) ?: monitors_admit(keeper);
	if (!problem && handshake_start(keeper))
		problem = "the module is not loaded, or cannot be opened";
	if (!problem)
		gate = gate_new(keeper, id);
	if (gate && !pins_set(keeper->pins, PIN_DEVICES, gate->id, &unused)) {
		gate_refresh_nodes(keeper, gate);
		handshake_review(keeper);
		log_info("%s is gated", id);
		return NULL;
	}
	if (gate)
		LIST_REMOVE(gate, link);
	free(gate);
	remove_if_unused(keeper);
	return problem ?: "out of memory";
}

const char *gate_switch_on(struct gatekeeper *keeper, const char *id)
{
	if (keeper->bystander)
		return "this agent reads a sysroot, is not root, or is not the first on this host";
	if (gate_find(keeper, id))
		return NULL;
	return check_device(keeper, id) ?: add_gate(keeper, id);
}

void gate_switch_off(struct gatekeeper *keeper, struct gate *gate)
{
	/* In this order, no lease claims to be gated while its device is open. */
	if (gate->handle)
		ledger_set_gate(keeper->ledger, gate->handle, 0);
	replace_nodes(keeper, gate, &(struct node_set){ 0 });
	pins_delete(keeper->pins, PIN_DEVICES, gate->id);
	log_info("%s is no longer gated", gate->id);
	LIST_REMOVE(gate, link);
	free(gate);
	remove_if_unused(keeper);
}

int gates_recall(struct gatekeeper *keeper)
{
	char id[ASICMON_ID_SIZE];
	struct gate_entry entry;
	struct gate_node node;
	struct gate *gate;

	for (const void *key = NULL; pins_next(keeper->pins, PIN_DEVICES, key, id); key = id) {
		if (!gate_new(keeper, id))
			return agent_out_of_memory();
	}
	for (const void *key = NULL; pins_next(keeper->pins, PIN_NODES, key, &node); key = &node) {
		gate = pins_get(keeper->pins, PIN_NODES, &node, &entry) ?
			       NULL :
			       gate_find(keeper, entry.device);
		if (!gate)
			continue;
		nodes_add(&gate->nodes, &node, entry.from_spec);
		gate->holder = entry.holder;
	}
	remove_if_unused(keeper);
	return 0;
}

/* Removing the pins by hand switches every gate off, and the module must hear of it. */
void gates_clear_lapsed(struct gatekeeper *keeper)
{
	struct asicmon_sample *sample = asicmon_sample_new();
	int ledger = ledger_open(keeper->agent->host);
	struct asicmon_device **devices = NULL;

	if (sample && ledger >= 0)
		asicmon_list(keeper->agent->host, &devices);
	for (size_t i = 0; devices && devices[i] && !asicmon_read(devices[i], sample); i++) {
		const struct asicmon_device_info *info = asicmon_sample_info(sample);

		if (info->flags & ASICMON_DEVICE_GATED && !gate_find(keeper, info->id) &&
		    !ledger_set_gate(ledger, info->handle, 0))
			log_warning("%s is no longer gated: its gate was removed", info->id);
	}
	asicmon_list_free(devices);
	asicmon_sample_free(sample);
	if (ledger >= 0)
		close(ledger);
}

/* The devices need not be there yet. */
void gates_add_configured(struct gatekeeper *keeper)
{
	char *rest, *id;

	for (id = strtok_r(keeper->settings.devices, " ,", &rest); id;
	     id = strtok_r(NULL, " ,", &rest)) {
		struct asicmon_device_info info;
		const char *problem;

		if (keeper->bystander || gate_find(keeper, id) ||
		    (!read_info(keeper->agent->host, id, &info) && info.driver[0]))
			problem = gate_switch_on(keeper, id);
		else
			problem = add_gate(keeper, id);
		if (problem)
			log_error("cannot gate %s: %s", id, problem);
	}
}
