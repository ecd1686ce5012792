// SPDX-License-Identifier: MIT
/* Finds what is missing on this host, why, and what a person can do about it. */
#include <stdio.h>

#include "cli/doctor.h"
#include "client/client.h"
#include "common/json_value.h"
#include "sampler/discover.h"
#include "sampler/report.h"

#define AGENT_PATIENCE_MS 3000
#define PCI_BASE_CLASS_DISPLAY 0x03
#define PCI_CLASS_COPROCESSOR 0x0b40

static const char *advice_for(enum asicmon_reason reason)
{
	switch (reason) {
	case ASICMON_REASON_NOT_SAMPLED:
	case ASICMON_REASON_NEEDS_TWO_SAMPLES:
		return "Look again after the next sample.";
	case ASICMON_REASON_TOO_OLD:
		return "Check that asicmond is not stopped, nor starved of CPU.";
	case ASICMON_REASON_PUBLISHER_EXITED:
		return "Start asicmond.";
	case ASICMON_REASON_SUSPENDED:
		return "Nothing is wrong: the value returns when a job wakes the device.";
	case ASICMON_REASON_PERMISSION:
		return "Run asicmond, or this command, as root.";
	case ASICMON_REASON_RESTRICTED:
		return "As root, ask netlink or the agent's /v1/devices.";
	case ASICMON_REASON_BAD_FORMAT:
	case ASICMON_REASON_DIVISION_BY_ZERO:
	case ASICMON_REASON_OUT_OF_RANGE:
		return "The driver and its spec disagree. Report it, with 'asimov capture'.";
	case ASICMON_REASON_READ_FAILED:
	case ASICMON_REASON_TIMED_OUT:
	case ASICMON_REASON_NOT_RESPONDING:
	case ASICMON_REASON_REMOVED:
		return "Look for the driver's messages in dmesg.";
	case ASICMON_REASON_CRASHED:
		return "If it goes on, check that the vendor's library matches its driver.";
	case ASICMON_REASON_PAUSED:
		return "'asicmon resume DEVICE' ends a pause.";
	default:
		return NULL;
	}
}

/* Values that are missing for the same reason make one finding. */
static void add_finding(json_t *findings, const char *name, const struct asicmon_metric *metric,
			const char *reason)
{
	const char *status = asicmon_status_name(asicmon_metric_status(metric));
	json_t *text = json_any_string(reason), *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		if (json_equal(json_object_get(finding, "reason"), text) &&
		    !strcmp(json_member_text(finding, "status"), status)) {
			json_array_append_new(json_object_get(finding, "metrics"),
					      json_string(name));
			json_decref(text);
			return;
		}
	}
	json_array_append_new(findings, json_pack("{s:s, s:[s], s:o, s:s?}", "status", status,
						  "metrics", name, "reason", text, "advice",
						  advice_for(asicmon_metric_reason(metric))));
}

/* Returns how many are ok. */
static int examine_row(const struct watch *watch, const struct watched_device *watched, int tile,
		       json_t *findings)
{
	const char *id = asicmon_device_id(watched->device);
	int ok = 0;

	for (size_t i = 0; i < asicmon_sample_metric_count(watched->sample, tile); i++) {
		const struct asicmon_metric *metric =
			asicmon_sample_metric(watched->sample, tile, i);
		char name[ASICMON_NAME_SIZE + 16];

		if (asicmon_metric_status(metric) == ASICMON_STATUS_OK) {
			ok++;
			continue;
		}
		if (tile < 0)
			snprintf(name, sizeof(name), "%s", asicmon_metric_describe(metric)->name);
		else
			snprintf(name, sizeof(name), "%d/%s", tile,
				 asicmon_metric_describe(metric)->name);
		add_finding(findings, name, metric,
			    source_reason(&watch->source, id, tile, metric));
	}
	return ok;
}

static json_t *spec_of(const json_t *sampled, const char *id)
{
	json_t *device;
	size_t i;

	json_array_foreach(json_object_get(sampled, "devices"), i, device) {
		if (!strcmp(json_member_text(device, "id"), id))
			return json_object_get(device, "spec");
	}
	return NULL;
}

static json_t *examine_device(const struct watch *watch, const struct watched_device *watched,
			      const json_t *sampled)
{
	const struct asicmon_device_info *info = asicmon_sample_info(watched->sample);
	json_t *findings = json_array(), *spec = spec_of(sampled, info->id);
	int ok = 0;

	for (int tile = -1; tile < asicmon_sample_tile_count(watched->sample); tile++)
		ok += examine_row(watch, watched, tile, findings);
	return json_pack("{s:o, s:o, s:O?, s:i, s:o}", "id", json_any_string(info->id), "driver",
			 json_known_string(info->driver), "spec", spec, "ok", ok, "findings",
			 findings);
}

static bool is_watched(const struct watch *watch, const char *id)
{
	for (size_t i = 0; i < watch->count; i++) {
		if (!strcmp(asicmon_device_id(watch->devices[i].device), id))
			return true;
	}
	return false;
}

static json_t *describe_unwatched(const struct asicmon_device_info *info)
{
	char pci[16];

	snprintf(pci, sizeof(pci), "%04x:%04x", info->pci_vendor, info->pci_device);
	return json_pack("{s:o, s:s, s:o, s:s, s:s}", "id", json_any_string(info->id), "pci", pci,
			 "driver", json_known_string(info->driver), "reason",
			 info->driver[0] ? "no spec matches it" : "no driver is bound to it",
			 "advice",
			 info->driver[0] ? "'asimov new DEVICE' drafts a spec." :
					   "Load its driver; dmesg may say why that failed.");
}

/* Devices that could be accelerators, which a user may have expected to see. */
static json_t *find_unwatched(const struct watch *watch)
{
	struct device_set found = { 0 };
	json_t *unwatched = json_array();

	if (!*watch->names)
		discover_devices(watch->source.options.sysroot ?: "", &found);
	for (size_t i = 0; i < found.count; i++) {
		const struct asicmon_device_info *info = &found.devices[i]->info;

		if ((discover_is_accelerator(info) ||
		     info->pci_class >> 16 == PCI_BASE_CLASS_DISPLAY ||
		     info->pci_class >> 8 == PCI_CLASS_COPROCESSOR) &&
		    !is_watched(watch, info->id))
			json_array_append_new(unwatched, describe_unwatched(info));
	}
	device_set_free(&found);
	return unwatched;
}

json_t *doctor_examine(const struct watch *watch)
{
	const struct source *source = &watch->source;
	json_t *devices = json_array(), *sampled = NULL, *specs = NULL, *report;
	const char *agent = "not running";

	if (source->sampler) {
		sampled = report_devices(source->sampler, false);
		specs = report_specs(source->sampler);
	} else {
		if (client_exchange("GET", "/v1/specs", NULL, AGENT_PATIENCE_MS, &specs) > 0)
			client_exchange("GET", "/v1/devices", NULL, AGENT_PATIENCE_MS, &sampled);
		agent = sampled ? "running" : "not answering";
	}
	for (size_t i = 0; i < watch->count; i++)
		json_array_append_new(devices, examine_device(watch, &watch->devices[i], sampled));

	report = json_pack("{s:b, s:s, s:O?, s:o, s:o}", "module",
			   source->system && asicmon_module_loaded(source->system), "agent", agent,
			   "specs", json_object_get(specs, "specs"), "devices", devices,
			   "unwatched", find_unwatched(watch));
	json_decref(sampled);
	json_decref(specs);
	return report;
}
