// SPDX-License-Identifier: MIT
#include "inventory.h"

#include <math.h>
#include <stdio.h>

#include "common/json_value.h"
#include "ports.h"

static json_t *line_or_null(const char *path)
{
	char line[256];

	read_first_line(path, line, sizeof(line));
	return json_known_string(line);
}

static json_t *host_line(const char *sysroot, const char *file)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", sysroot, file);
	return line_or_null(path);
}

json_t *inventory_host(const char *sysroot)
{
	static const struct {
		const char *key, *file;
	} lines[] = {
		{ "name", "proc/sys/kernel/hostname" },
		{ "kernel", "proc/sys/kernel/osrelease" },
		{ "vendor", "sys/class/dmi/id/sys_vendor" },
		{ "model", "sys/class/dmi/id/product_name" },
		{ "firmware", "sys/class/dmi/id/bios_version" },
	};
	json_t *host = json_object();

	for (size_t i = 0; i < sizeof(lines) / sizeof(lines[0]); i++)
		json_object_set_new(host, lines[i].key, host_line(sysroot, lines[i].file));
	return host;
}

static void add_placement(json_t *device, const char *sysroot,
			  const struct asicmon_device_info *info)
{
	json_t *ports = json_array();
	struct port_path above;
	char path[PATH_MAX];

	ports_find(sysroot, info->id, &above);
	for (int i = 0; i < above.count; i++)
		json_array_append_new(ports, json_string(above.ports[i]));
	json_object_set_new(device, "root", json_known_string(above.root));
	json_object_set_new(device, "ports", ports);
	json_object_set_new(device, "pcie_switch", json_known_string(info->pcie_switch));
	json_object_set_new(device, "numa_node", json_known_integer(info->numa_node));
	json_object_set_new(device, "cpus",
			    line_or_null(pci_file_path(path, sysroot, info->id, "local_cpulist")));
}

static json_t *list_facts(const struct sampler *sampler, const char *id, bool trusted)
{
	const struct asimov_fact *facts;
	size_t count = sampler ? sampler_facts(sampler, id, &facts) : 0;
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++) {
		if (facts[i].kind == ASIMOV_FACT_INVENTORY && (trusted || !facts[i].restricted))
			json_object_set_new(object, facts[i].name, json_any_string(facts[i].value));
	}
	return object;
}

static json_t *value_or_null(const struct asicmon_sample *sample, const char *name)
{
	const struct asicmon_metric *metric =
		sample ? asicmon_sample_find(sample, ASICMON_WHOLE_DEVICE, name) : NULL;

	return metric && asicmon_metric_status(metric) == ASICMON_STATUS_OK ?
		       json_integer(llround(asicmon_metric_value(metric))) :
		       json_null();
}

static json_t *describe_link(const struct asicmon_sample *sample)
{
	return json_pack("{s:o, s:o, s:o, s:o}", "width", value_or_null(sample, "pcie_link_width"),
			 "speed", value_or_null(sample, "pcie_link_speed"), "max_width",
			 value_or_null(sample, "pcie_max_link_width"), "max_speed",
			 value_or_null(sample, "pcie_max_link_speed"));
}

json_t *inventory_device(const struct sampler *sampler, const char *sysroot,
			 const struct asicmon_device_info *info,
			 const struct asicmon_sample *sample, bool trusted)
{
	int tile_count = sample ? asicmon_sample_tile_count(sample) : 0;
	json_t *facts = list_facts(sampler, info->id, trusted), *device;
	char pci_id[16] = "";

	if (info->pci_vendor)
		snprintf(pci_id, sizeof(pci_id), "%04x:%04x", info->pci_vendor, info->pci_device);
	device = json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:i, s:b, s:b, s:s, s:s, s:o}", "id",
			   json_any_string(info->id), "uuid", json_known_string(info->uuid),
			   "driver", json_known_string(info->driver), "bus",
			   json_known_string(info->bus), "pci_id", json_known_string(pci_id),
			   "parent", json_known_string(info->parent), "tile_count", tile_count,
			   "present", sample != NULL, "expected", false, "health",
			   asicmon_health_name(info->health), "state", "unknown", "facts", facts);
	json_object_set_new(device, "link", describe_link(sample));
	add_placement(device, sysroot, info);
	return device;
}
