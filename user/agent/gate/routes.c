// SPDX-License-Identifier: MIT
#include "agent/api/api.h"
#include "agent/gate/gate.h"
#include "common/json_value.h"

static const char *state_name(const struct gate *gate)
{
	if (!gate->nodes.count)
		return "absent";
	if (gate->holder)
		return "leased";
	if (gate->lease_state == ASICMON_LEASE_DRAINING)
		return "draining";
	return gate->occupied ? "occupied" : "shut";
}

static json_t *describe(const struct gate *gate)
{
	json_t *nodes = json_array(), *users = json_array();
	char name[PATH_MAX];

	for (size_t i = 0; i < gate->nodes.count; i++) {
		node_name(&gate->nodes.items[i].key, name);
		json_array_append_new(nodes, json_any_string(name));
	}
	for (size_t i = 0; i < gate->user_count; i++)
		json_array_append_new(users, json_integer(gate->users[i]));
	return json_pack("{s:o, s:s, s:o, s:o, s:o}", "device", json_any_string(gate->id), "state",
			 state_name(gate), "lease",
			 gate->lease ? json_integer((json_int_t)gate->lease) : json_null(), "nodes",
			 nodes, "intruders", users);
}

static void list_gates(struct api_request *request, void *context)
{
	const struct gatekeeper *keeper = context;
	json_t *gates = json_array();
	const struct gate *gate;

	LIST_FOREACH(gate, &keeper->gates, link)
		json_array_insert_new(gates, 0, describe(gate));
	api_reply(request, API_OK, json_pack("{s:o}", "gates", gates));
}

static void switch_on(struct api_request *request, void *keeper)
{
	const char *id = api_argument(request, 0);
	const char *problem = gate_switch_on(keeper, id);

	if (problem)
		api_refuse(request, API_CONFLICT, "cannot gate %s: %s", id, problem);
	else
		list_gates(request, keeper);
}

static void switch_off(struct api_request *request, void *keeper)
{
	const char *id = api_argument(request, 0);
	struct gate *gate = gate_find(keeper, id);

	if (!gate) {
		api_refuse(request, API_NOT_FOUND, "%s is not gated", id);
		return;
	}
	gate_switch_off(keeper, gate);
	list_gates(request, keeper);
}

int gate_add_routes(struct gatekeeper *keeper)
{
	static const struct api_route routes[] = {
		{ "GET", "/v1/gates", list_gates },
		{ "PUT", "/v1/gates/*", switch_on },
		{ "DELETE", "/v1/gates/*", switch_off },
		{ 0 },
	};

	return api_add_routes(keeper->agent->api, routes, keeper);
}
