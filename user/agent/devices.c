// SPDX-License-Identifier: MIT
/* The sampler's part of the API: what does not fit the pages, and pausing. */
#include <errno.h>

#include "agent.h"
#include "api/api.h"
#include "common/json_value.h"
#include "sampler/report.h"

static void list_devices(struct api_request *request, void *sampler)
{
	api_reply(request, API_OK, report_devices(sampler, api_from_administrator(request)));
}

static void list_specs(struct api_request *request, void *sampler)
{
	api_reply(request, API_OK, report_specs(sampler));
}

static void list_processes(struct api_request *request, void *sampler)
{
	api_reply(request, API_OK, report_processes(sampler));
}

static void list_variables(struct api_request *request, void *sampler)
{
	api_reply(request, API_OK, report_variables(sampler));
}

static void set_paused(struct api_request *request, struct sampler *sampler, bool paused)
{
	const char *id = api_argument(request, 0);
	const struct asimov_device *device = sampler_find(sampler, id);
	int err = sampler_set_paused(sampler, id, paused);

	if (!err)
		api_reply(request, API_OK,
			  json_pack("{s:o, s:b}", "id", json_any_string(id), "paused", paused));
	else if (err == -ENODEV && device)
		api_refuse(request, API_CONFLICT, "%s is a part of %s, and is paused with it", id,
			   device->info.parent);
	else if (err == -ENODEV)
		api_refuse(request, API_NOT_FOUND, "the agent reads no device named '%s'", id);
	else if (err == -EBUSY)
		api_refuse(
			request, API_CONFLICT,
			"%s is paused, but a read that is stuck in its driver still holds it open",
			id);
	else
		api_refuse(request, API_FAILED, "cannot record the pause: %s", strerror(-err));
}

static void pause_device(struct api_request *request, void *sampler)
{
	set_paused(request, sampler, true);
}

static void resume_device(struct api_request *request, void *sampler)
{
	set_paused(request, sampler, false);
}

static int start(struct agent *agent)
{
	static const struct api_route routes[] = {
		{ "GET", "/v1/devices", list_devices },
		{ "GET", "/v1/specs", list_specs },
		{ "GET", "/v1/processes", list_processes },
		{ "GET", "/v1/variables", list_variables },
		{ "POST", "/v1/devices/*/pause", pause_device },
		{ "POST", "/v1/devices/*/resume", resume_device },
		{ 0 },
	};

	return api_add_routes(agent->api, routes, agent->sampler);
}

const struct agent_part devices_part = { .start = start };
