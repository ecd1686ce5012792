// SPDX-License-Identifier: MIT
/* The gatekeeper starts in two steps, since the first workers must already pass the gate. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/gate/gate.h"
#include "common/log.h"

static void after_scan(struct agent *agent)
{
	struct gatekeeper *keeper = agent->gatekeeper;
	struct gate *gate;

	if (!keeper->pins || (!keeper->wakeup && handshake_start(keeper)))
		return;
	LIST_FOREACH(gate, &keeper->gates, link)
		gate_refresh_nodes(keeper, gate);
	handshake_review(keeper);
}

static void after_round(struct agent *agent)
{
	struct gatekeeper *keeper = agent->gatekeeper;
	struct gate *gate;

	if (keeper->pins && !pins_exist()) {
		log_warning(GATE_PIN_DIR " was removed");
		while (!LIST_EMPTY(&keeper->gates))
			gate_switch_off(keeper, LIST_FIRST(&keeper->gates));
	}
	if (!keeper->wakeup)
		return;
	monitors_refresh(keeper);
	LIST_FOREACH(gate, &keeper->gates, link) {
		if (gate->unwritten ||
		    gate->spec_node_count != nodes_in_spec(agent->sampler, gate->id))
			gate_refresh_nodes(keeper, gate);
	}
}

static int start(struct agent *agent)
{
	struct gatekeeper *keeper = agent->gatekeeper;

	after_scan(agent);
	if (keeper->pins && !keeper->wakeup)
		log_warning(
			"devices are gated, and nobody can lease them until the module is loaded");
	if (!keeper->bystander)
		gates_clear_lapsed(keeper);
	gates_add_configured(keeper);
	return gate_add_routes(keeper);
}

const struct agent_part gate_part = {
	.start = start,
	.after_round = after_round,
	.after_scan = after_scan,
};

static int start_early(struct agent *agent)
{
	static const struct ini_key keys[] = {
		{ "devices", INI_PROSE, offsetof(struct gate_settings, devices),
		  .max = GATE_SETTING_SIZE },
		{ "monitors", INI_PROSE, offsetof(struct gate_settings, monitors),
		  .max = GATE_SETTING_SIZE },
		{ 0 },
	};
	struct gatekeeper *keeper = calloc(1, sizeof(*keeper));
	const char *problem;
	int err;

	agent->gatekeeper = keeper;
	if (!keeper)
		return agent_out_of_memory();
	keeper->agent = agent;
	keeper->ledger = -1;
	err = config_read(&agent->config, "gate", keys, &keeper->settings) ?:
									     monitors_parse(keeper);
	if (err)
		return err;

	err = agent->options.sampler.sysroot || geteuid() ? -EPERM : pins_open(&keeper->pins);
	keeper->bystander = err && err != -ENOENT;
	if (err)
		return 0;
	problem = monitors_admit(keeper);
	if (problem)
		log_error("gated devices may not be readable: %s", problem);
	return gates_recall(keeper);
}

static void stop(struct agent *agent)
{
	struct gatekeeper *keeper = agent->gatekeeper;

	if (!keeper)
		return;
	handshake_stop(keeper);
	if (keeper->pins)
		monitors_dismiss_agent(keeper);
	pins_close(keeper->pins);
	for (struct gate *gate = LIST_FIRST(&keeper->gates), *next; gate; gate = next) {
		next = LIST_NEXT(gate, link);
		free(gate);
	}
	free(keeper);
}

const struct agent_part gate_entry_part = { .start = start_early, .stop = stop };
