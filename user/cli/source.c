// SPDX-License-Identifier: MIT
#include "cli/source.h"

#include <string.h>
#include <sys/param.h>

#include "client/client.h"
#include "common/log.h"

/* The sampler works out from the interval how long a value stays fresh. */
#define MIN_INTERVAL_MS 1000U
#define MAX_INTERVAL_MS 3600000U

int source_open(struct source *source, const char *sysroot, uint64_t interval_ns)
{
	int err;

	*source = (struct source){
		.options.sysroot = sysroot,
		.options.interval_ms =
			MIN(MAX(interval_ns / 1000000, MIN_INTERVAL_MS), MAX_INTERVAL_MS),
	};
	if (sysroot)
		return 0;

	err = asicmon_open(NULL, &source->system);
	if (err)
		log_error("cannot reach the module or the agent's run directory: %s",
			  strerror(-err));
	return err;
}

static void stop_sampler(struct source *source)
{
	if (source->sampler)
		sampler_free(source->sampler);
	source->sampler = NULL;
}

void source_close(struct source *source)
{
	stop_sampler(source);
	reasons_free(source->reasons);
	asicmon_close(source->system);
}

int source_refresh(struct source *source, struct asicmon **host)
{
	int err;

	reasons_free(source->reasons);
	source->reasons = NULL;
	if (source->system && asicmon_agent_running(source->system)) {
		source->reasons = reasons_new();
		stop_sampler(source);
		*host = source->system;
		return 0;
	}

	if (source->sampler) {
		/* If this fails it says so, and the devices already known are still of use. */
		sampler_rescan(source->sampler);
	} else {
		err = sampler_new(&source->options, &source->sampler);
		if (err)
			return err;
	}
	sampler_run_round(source->sampler);
	*host = sampler_host(source->sampler);
	return 0;
}

json_t *source_report(const struct source *source, const char *path,
		      json_t *(*make)(const struct sampler *sampler))
{
	json_t *report;

	if (!source->sampler)
		return client_call("GET", path, NULL, CLIENT_TIMEOUT_MS);
	report = make(source->sampler);
	if (!report)
		log_error("out of memory");
	return report;
}

const char *source_reason(const struct source *source, const char *id, int tile,
			  const struct asicmon_metric *metric)
{
	const char *name = asicmon_metric_describe(metric)->name;
	const char *detail = NULL;

	if (source->sampler && asicmon_metric_status(metric) != ASICMON_STATUS_GONE)
		detail = sampler_detail(source->sampler, id, tile, name);
	else if (asicmon_metric_status(metric) != ASICMON_STATUS_STALE)
		detail = reasons_find(source->reasons, id, tile, metric);
	return detail ? detail : asicmon_reason_text(asicmon_metric_reason(metric));
}

void source_explain_empty(const struct source *source)
{
	if (source->options.sysroot) {
		log_info("no accelerator found under %s/sys", source->options.sysroot);
		log_info(
			"it should hold a card's files, such as sys/class/drm/card0/device/uevent");
		log_info("if it does, try 'asicmon doctor --sysroot DIR' to see why none is shown");
		return;
	}

	log_info("no accelerator found on this host");
	log_info("if there is one, 'asicmon doctor' says whether it lacks a driver or a spec");
	if (asicmon_module_loaded(source->system))
		log_info("for a simulated one, try 'modprobe asicmon_sim'");
	else
		log_info("if no spec knows it, 'modprobe asicmon' still shows its PCIe link");
	log_info(
		"with no hardware, try 'make demo' in the source tree, or --sysroot on a copy of another host's /sys");
}
