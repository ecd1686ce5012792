// SPDX-License-Identifier: MIT
/* /v1/log-level: how much the agent and the module log. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"
#include "api/api.h"
#include "common/json_value.h"
#include "common/log.h"
#include "sampler/ports.h"

#define MODULE_PARAMETER "/sys/module/asicmon/parameters/log_level"

static void get_levels(struct api_request *request, void *context)
{
	struct agent *agent = context;
	char module[16] = "";

	if (asicmon_module_loaded(agent->host))
		read_first_line(MODULE_PARAMETER, module, sizeof(module));
	api_reply(request, API_OK,
		  json_pack("{s:s, s:o}", "agent", log_level_name(), "module",
			    json_known_string(module)));
}

static int set_module_level(const char *level)
{
	int fd = open(MODULE_PARAMETER, O_WRONLY | O_CLOEXEC);
	int err = fd < 0 || write(fd, level, strlen(level)) < 0 ? errno : 0;

	if (fd >= 0)
		close(fd);
	return err;
}

static void set_levels(struct api_request *request, void *context)
{
	const char *name = json_member_text(api_body(request), "level");
	const char *only = json_member_text(api_body(request), "only");
	bool agents = !json_object_get(api_body(request), "only"), modules = agents;
	struct agent *agent = context;
	enum log_level level;
	int err = 0;

	agents |= !strcmp(only, "agent");
	modules |= !strcmp(only, "module");
	if (log_parse_level(name, &level) || (!agents && !modules)) {
		api_refuse(
			request, API_BAD_REQUEST,
			"level takes error, warning, info or debug, and only takes agent or module");
		return;
	}
	if (modules && asicmon_module_loaded(agent->host))
		err = set_module_level(name);
	else if (!agents)
		err = ENOENT;
	if (err) {
		api_refuse(request, API_CONFLICT, "cannot set the module's log level: %s",
			   err == ENOENT ? "it is not loaded" : strerror(err));
		return;
	}
	if (agents)
		log_set_level(level);
	get_levels(request, agent);
}

static int start(struct agent *agent)
{
	static const struct api_route routes[] = {
		{ "GET", "/v1/log-level", get_levels },
		{ "PUT", "/v1/log-level", set_levels },
		{ 0 },
	};

	return api_add_routes(agent->api, routes, agent);
}

const struct agent_part log_level_part = { .start = start };
