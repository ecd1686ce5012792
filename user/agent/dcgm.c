// SPDX-License-Identifier: MIT
/* The labels come from the sampler, so the loop writes them. Values are read at each scrape. */
#include "agent/dcgm.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/series.h"
#include "common/array.h"
#include "lib/clock.h"

enum conversion {
	SCALED,
	MEBIBYTES,
	MEBIBYTES_LEFT, /* of the metric, less memory_used */
};

#define PERCENT 2
#define MILLI 3
#define MEGA (-6)

static const struct field {
	const char *name;
	const char *type;
	const char *metric;
	enum conversion conversion;
	int power_of_ten;
} fields[] = {
	{ "DCGM_FI_DEV_SM_CLOCK", "gauge", "core_clock", SCALED, MEGA },
	{ "DCGM_FI_DEV_MEM_CLOCK", "gauge", "memory_clock", SCALED, MEGA },
	{ "DCGM_FI_DEV_GPU_TEMP", "gauge", "temperature", SCALED, 0 },
	{ "DCGM_FI_DEV_MEMORY_TEMP", "gauge", "memory_temperature", SCALED, 0 },
	{ "DCGM_FI_DEV_POWER_USAGE", "gauge", "power", SCALED, 0 },
	{ "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "counter", "energy", SCALED, MILLI },
	{ "DCGM_FI_DEV_PCIE_REPLAY_COUNTER", "counter", "pcie_replays", SCALED, 0 },
	{ "DCGM_FI_DEV_GPU_UTIL", "gauge", "device_utilization", SCALED, PERCENT },
	{ "DCGM_FI_DEV_MEM_COPY_UTIL", "gauge", "memory_utilization", SCALED, PERCENT },
	{ "DCGM_FI_DEV_ENC_UTIL", "gauge", "encoder_utilization", SCALED, PERCENT },
	{ "DCGM_FI_DEV_DEC_UTIL", "gauge", "decoder_utilization", SCALED, PERCENT },
	{ "DCGM_FI_DEV_FB_USED", "gauge", "memory_used", MEBIBYTES, 0 },
	{ "DCGM_FI_DEV_FB_FREE", "gauge", "memory_total", MEBIBYTES_LEFT, 0 },
	{ "DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", "counter", "ecc_corrected", SCALED, 0 },
	{ "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", "counter", "ecc_uncorrected", SCALED, 0 },
	{ "DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", "counter", "remapped_rows_corrected", SCALED,
	  0 },
	{ "DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", "counter", "remapped_rows_uncorrected", SCALED,
	  0 },
	{ "DCGM_FI_PROF_SM_ACTIVE", "gauge", "sm_activity", SCALED, 0 },
	{ "DCGM_FI_PROF_SM_OCCUPANCY", "gauge", "sm_occupancy", SCALED, 0 },
	{ "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "gauge", "tensor_activity", SCALED, 0 },
	{ "DCGM_FI_PROF_DRAM_ACTIVE", "gauge", "memory_bandwidth_utilization", SCALED, 0 },
};

struct gpu {
	struct gpu *next;
	char id[ASICMON_ID_SIZE];
	int index; /* kept while the device stays, whatever becomes of the others */
	struct text labels; /* from the opening brace on */
};

struct dcgm {
	pthread_mutex_t lock; /* for @gpus */
	struct gpu *gpus; /* by index */
	uint64_t renew_ns; /* when to renew their labels next */
	struct text lines[ARRAY_SIZE(fields)];
};

static struct gpu *find_gpu(const struct dcgm *dcgm, const char *id)
{
	struct gpu *gpu = dcgm->gpus;

	while (gpu && strcmp(gpu->id, id) != 0)
		gpu = gpu->next;
	return gpu;
}

static bool convert(const struct asicmon_sample *sample, const struct field *field, int64_t *value,
		    int *exponent)
{
	const struct asicmon_metric *metric =
		asicmon_sample_find(sample, ASICMON_WHOLE_DEVICE, field->metric);
	double bytes;

	if (!metric || asicmon_metric_raw(metric, value))
		return false;
	*exponent = asicmon_metric_describe(metric)->exponent + field->power_of_ten;
	if (field->conversion == SCALED)
		return true;

	bytes = asicmon_metric_value(metric);
	if (field->conversion == MEBIBYTES_LEFT)
		bytes -= asicmon_metric_value(
			asicmon_sample_find(sample, ASICMON_WHOLE_DEVICE, "memory_used"));
	if (!(bytes >= 0 && bytes < (double)INT64_MAX))
		return false;
	*value = (int64_t)bytes >> 20;
	*exponent = 0;
	return true;
}

void dcgm_collect(struct dcgm *dcgm, const struct asicmon_sample *sample)
{
	const struct gpu *gpu;

	pthread_mutex_lock(&dcgm->lock);
	gpu = find_gpu(dcgm, asicmon_sample_info(sample)->id);
	for (size_t i = 0; gpu && i < ARRAY_SIZE(fields); i++) {
		int64_t value;
		int exponent;

		if (!convert(sample, &fields[i], &value, &exponent))
			continue;
		text_append(&dcgm->lines[i], fields[i].name);
		text_append_text(&dcgm->lines[i], &gpu->labels);
		series_end(&dcgm->lines[i], value, exponent);
	}
	pthread_mutex_unlock(&dcgm->lock);
}

void dcgm_flush(struct dcgm *dcgm, struct text *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		char help[ASICMON_NAME_SIZE + 32];

		snprintf(help, sizeof(help), "%s, in dcgm-exporter's unit", fields[i].metric);
		if (dcgm->lines[i].length)
			series_heading(out, fields[i].name, fields[i].type, help);
		text_append_text(out, &dcgm->lines[i]);
		text_free(&dcgm->lines[i]);
	}
}

/* "" if the device has none. */
static const char *find_fact(const struct sampler *sampler, const char *id, const char *name)
{
	const struct asimov_fact *facts;
	size_t count = sampler_facts(sampler, id, &facts);

	for (size_t i = 0; i < count; i++) {
		if (!facts[i].restricted && !strcmp(facts[i].name, name))
			return facts[i].value;
	}
	return "";
}

/* NVML's form has eight digits of domain, and capitals. */
static void add_bus_label(struct text *labels, const char *id)
{
	char address[ASICMON_ID_SIZE + 8];

	snprintf(address, sizeof(address), "%.*s%s", 8 - (int)MIN(strcspn(id, ":"), 8), "00000000",
		 id);
	for (char *letter = address; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	series_label(labels, "pci_bus_id", address);
}

static void write_labels(struct gpu *gpu, const struct sampler *sampler,
			 const struct asicmon_device_info *info, const char *host)
{
	const char *node = basename(find_fact(sampler, gpu->id, "nodes"));
	struct text *labels = &gpu->labels;

	text_clear(labels);
	text_printf(labels, "{gpu=\"%d\"", gpu->index);
	series_label(labels, "UUID", find_fact(sampler, gpu->id, "uuid"));
	if (!strcmp(info->bus, "pci"))
		add_bus_label(labels, gpu->id);
	series_label(labels, "device", *node ? node : gpu->id);
	series_label(labels, "modelName", find_fact(sampler, gpu->id, "model"));
	/* Its releases differ in how they spell this one. */
	series_label(labels, "Hostname", host);
	series_label(labels, "hostname", host);
}

/* It takes the lowest index that is free. */
static struct gpu *add_gpu(struct dcgm *dcgm, const char *id)
{
	struct gpu *gpu = calloc(1, sizeof(*gpu)), **link = &dcgm->gpus;

	if (!gpu)
		return NULL;
	for (; *link && (*link)->index == gpu->index; link = &(*link)->next)
		gpu->index++;
	snprintf(gpu->id, sizeof(gpu->id), "%s", id);
	gpu->next = *link;
	*link = gpu;
	return gpu;
}

/* With no @sampler, all have left. */
static void drop_departed(struct dcgm *dcgm, const struct sampler *sampler)
{
	for (struct gpu **link = &dcgm->gpus, *gpu; (gpu = *link);) {
		if (sampler && sampler_find(sampler, gpu->id)) {
			link = &gpu->next;
			continue;
		}
		*link = gpu->next;
		text_free(&gpu->labels);
		free(gpu);
	}
}

static void renew_labels(struct agent *agent)
{
	char host[HOST_NAME_MAX + 1] = "";
	struct dcgm *dcgm = agent->dcgm;

	if (!dcgm || monotonic_ns() < dcgm->renew_ns)
		return;
	dcgm->renew_ns = monotonic_ns() + NSEC_PER_SEC / 2;
	gethostname(host, sizeof(host) - 1);
	pthread_mutex_lock(&dcgm->lock);
	drop_departed(dcgm, agent->sampler);
	for (size_t i = 0; i < sampler_device_count(agent->sampler); i++) {
		const struct asicmon_device_info *info = &sampler_device(agent->sampler, i)->info;
		struct gpu *gpu = find_gpu(dcgm, info->id) ?: add_gpu(dcgm, info->id);

		if (gpu)
			write_labels(gpu, agent->sampler, info, host);
	}
	pthread_mutex_unlock(&dcgm->lock);
}

static int start(struct agent *agent)
{
	static const struct ini_key keys[] = { { .name = "dcgm_names", .type = INI_BOOLEAN },
					       { 0 } };
	bool wanted = false;

	if (config_read(&agent->config, "metrics", keys, &wanted))
		return -EINVAL;
	if (!wanted)
		return 0;
	agent->dcgm = calloc(1, sizeof(*agent->dcgm));
	if (!agent->dcgm)
		return agent_out_of_memory();
	pthread_mutex_init(&agent->dcgm->lock, NULL);
	renew_labels(agent);
	return 0;
}

static void stop(struct agent *agent)
{
	if (agent->dcgm)
		drop_departed(agent->dcgm, NULL);
	free(agent->dcgm);
}

const struct agent_part dcgm_part = { .start = start, .stop = stop, .after_round = renew_labels };
