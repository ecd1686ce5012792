// SPDX-License-Identifier: MIT
#include "cli/reasons.h"

#include <stdlib.h>

#include "client/client.h"
#include "common/json_value.h"

/* The pages have a shorter reason, so a stopped agent is not worth waiting for. */
#define PATIENCE_MS 500

struct reasons {
	json_t *problems; /* each device's list, by id; NULL until fetched */
};

struct reasons *reasons_new(void)
{
	return calloc(1, sizeof(struct reasons));
}

void reasons_free(struct reasons *reasons)
{
	if (reasons)
		json_decref(reasons->problems);
	free(reasons);
}

static json_t *fetch_problems(void)
{
	json_t *problems = json_object(), *reply, *device;
	size_t i;

	client_exchange("GET", "/v1/devices", NULL, PATIENCE_MS, &reply);
	json_array_foreach(json_object_get(reply, "devices"), i, device)
		json_object_set(problems, json_member_text(device, "id"),
				json_object_get(device, "problems"));
	json_decref(reply);
	return problems;
}

const char *reasons_find(struct reasons *reasons, const char *id, int tile,
			 const struct asicmon_metric *metric)
{
	const char *status = asicmon_status_name(asicmon_metric_status(metric));
	json_t *problem;
	size_t i;

	if (!reasons)
		return NULL;
	if (!reasons->problems)
		reasons->problems = fetch_problems();
	json_array_foreach(json_object_get(reasons->problems, id), i, problem) {
		const json_t *its_tile = json_object_get(problem, "tile");

		if (!strcmp(json_member_text(problem, "metric"),
			    asicmon_metric_describe(metric)->name) &&
		    !strcmp(json_member_text(problem, "status"), status) &&
		    (json_is_integer(its_tile) ? json_integer_value(its_tile) == tile : tile < 0))
			return json_member_text(problem, "reason");
	}
	return NULL;
}
