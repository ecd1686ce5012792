// SPDX-License-Identifier: MIT
#include "report.h"

static void add_facts(json_t *report, const struct sampler *sampler, const char *id)
{
	const struct asimov_fact *facts;
	size_t count = sampler_facts(sampler, id, &facts);

	for (size_t i = 0; i < count; i++) {
		if (facts[i].restricted)
			continue;
		if (facts[i].kind == ASIMOV_FACT_VARIABLE)
			json_array_append_new(json_object_get(report, "variables"),
					      json_pack("{s:s, s:s, s:s}", "device", id, "name",
							facts[i].name, "value", facts[i].value));
		else if (facts[i].kind == ASIMOV_FACT_NODE)
			json_array_append_new(
				json_object_get(report, "nodes"),
				json_pack("{s:s, s:s}", "device", id, "path", facts[i].value));
	}
}

json_t *report_variables(const struct sampler *sampler)
{
	json_t *report = json_pack("{s:[], s:[]}", "variables", "nodes");

	for (size_t i = 0; i < sampler_device_count(sampler); i++) {
		const char *id = sampler_device(sampler, i)->info.id;
		const struct asimov_device *child;

		add_facts(report, sampler, id);
		for (size_t j = 0; (child = sampler_child(sampler, id, j)); j++)
			add_facts(report, sampler, child->info.id);
	}
	return report;
}
