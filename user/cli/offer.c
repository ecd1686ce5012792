// SPDX-License-Identifier: MIT
#include "cli/offer.h"

#include "cli/manage.h"
#include "cli/source.h"
#include "common/json_value.h"
#include "common/log.h"
#include "sampler/inventory.h"
#include "sampler/report.h"

static void copy_facts(json_t *device, const json_t *facts, const char *key)
{
	json_t *own = json_array(), *fact;
	size_t i;

	json_array_foreach(json_object_get(facts, key), i, fact) {
		if (json_equal(json_object_get(fact, "device"), json_object_get(device, "id")))
			json_array_append(own, fact);
	}
	json_object_set_new(device, key, own);
}

static json_t *list_devices(struct asicmon *host, const char *sysroot, const json_t *facts)
{
	struct asicmon_sample *sample = asicmon_sample_new();
	struct asicmon_device **list = NULL;
	json_t *devices = json_array();

	if (sample)
		asicmon_list(host, &list);
	for (size_t i = 0; list && list[i]; i++) {
		const struct asicmon_device_info *info;
		json_t *device;

		if (asicmon_read(list[i], sample) || asicmon_sample_gone(sample))
			continue;
		info = asicmon_sample_info(sample);
		device = inventory_device(NULL, sysroot ?: "", info, sample, false);
		json_object_set_new(device, "cooperating",
				    json_boolean(info->flags & ASICMON_DEVICE_COOPERATING));
		copy_facts(device, facts, "variables");
		copy_facts(device, facts, "nodes");
		json_array_append_new(devices, device);
	}
	asicmon_list_free(list);
	asicmon_sample_free(sample);
	return devices;
}

static bool has_partitions(const json_t *devices, const json_t *device)
{
	json_t *other;
	size_t i;

	json_array_foreach(devices, i, other) {
		if (json_equal(json_object_get(other, "parent"), json_object_get(device, "id")))
			return true;
	}
	return false;
}

static bool all_exist(const json_t *devices, char *const *names)
{
	for (; *names; names++) {
		size_t i = 0;

		while (i < json_array_size(devices) &&
		       !manage_device_has_name(json_array_get(devices, i), *names))
			i++;
		if (i == json_array_size(devices)) {
			log_error("no device '%s'", *names);
			return false;
		}
	}
	return true;
}

static bool is_wanted(const json_t *devices, const json_t *device, char *const *names)
{
	bool wanted = !*names && !has_partitions(devices, device);

	for (; *names; names++)
		wanted |= manage_device_has_name(device, *names);
	if (!wanted || *json_member_text(device, "driver"))
		return wanted;
	log_warning("%s is left out: it has no driver", json_member_text(device, "id"));
	return false;
}

static json_t *choose(const json_t *devices, char *const *names)
{
	json_t *chosen = json_array(), *device;
	size_t i;

	json_array_foreach(devices, i, device) {
		if (is_wanted(devices, device, names))
			json_array_append(chosen, device);
	}
	if (json_array_size(chosen))
		return chosen;
	log_error("there is no accelerator to offer; try 'asicmon doctor'");
	json_decref(chosen);
	return NULL;
}

json_t *offer_fetch(const char *sysroot, char *const *names)
{
	json_t *facts = NULL, *devices = NULL, *chosen = NULL;
	struct source source;
	struct asicmon *host;

	if (!source_open(&source, sysroot, 0) && !source_refresh(&source, &host)) {
		facts = source_report(&source, "/v1/variables", report_variables);
		devices = facts ? list_devices(host, sysroot, facts) : NULL;
	}
	if (devices && all_exist(devices, names))
		chosen = choose(devices, names);
	json_decref(devices);
	json_decref(facts);
	source_close(&source);
	return chosen;
}
