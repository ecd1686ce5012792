// SPDX-License-Identifier: MIT
/*
 * Each device's use by user, job, container and pod. The processes of one owner
 * are added up, because a series for each pid would churn without bound.
 */
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/bulletin.h"
#include "agent/series.h"
#include "common/escape.h"
#include "common/identity.h"
#include "lib/clock.h"

/* The sampler renews its lists at least this often, or else in every round. */
#define LISTING_PERIOD_NS (2 * NSEC_PER_SEC)
/* So that one user's containers cannot flood the fleet's store. */
#define MAX_WORKLOADS_PER_DEVICE 64

enum workload_family {
	PROCESSES,
	MEMORY,
	UTILIZATION,
	FAMILY_COUNT,
};

static const struct {
	const char *name;
	const char *help;
	enum asimov_process_metric source; /* but for PROCESSES */
} families[FAMILY_COUNT] = {
	[PROCESSES] = { "asicmon_workload_processes",
			"Number of an owner's processes on a device" },
	[MEMORY] = { "asicmon_workload_memory_used_bytes", "Device memory that they hold",
		     ASIMOV_PROCESS_MEMORY },
	[UTILIZATION] = { "asicmon_workload_utilization_ratio",
			  "Sum of their shares of the device's time", ASIMOV_PROCESS_UTILIZATION },
};

struct workload {
	struct text labels;
	int64_t sums[FAMILY_COUNT];
	bool known[FAMILY_COUNT];
};

struct workloads {
	/* The last takes those for whom there is no room, and has no labels. */
	struct workload items[MAX_WORKLOADS_PER_DEVICE + 1];
	size_t count;
};

static struct workload *find(struct workloads *workloads, const char *labels)
{
	for (size_t i = 0; i < workloads->count; i++) {
		if (!strcmp(text_string(&workloads->items[i].labels), labels))
			return &workloads->items[i];
	}
	return NULL;
}

/* Takes over @labels. */
static struct workload *find_or_add(struct workloads *workloads, struct text *labels)
{
	struct workload *workload = find(workloads, text_string(labels));

	if (!workload && workloads->count >= MAX_WORKLOADS_PER_DEVICE) {
		text_free(labels);
		workload = find(workloads, "");
	}
	if (workload) {
		text_free(labels);
		return workload;
	}
	workload = &workloads->items[workloads->count++];
	*workload = (struct workload){ .labels = *labels };
	return workload;
}

static void add_process(struct workloads *workloads, const char *sysroot,
			const struct asimov_process *process)
{
	struct text labels = { 0 };
	struct workload *workload;
	struct identity identity;

	identity_read(sysroot, (pid_t)process->pid, &identity);
	series_owner_labels(&labels, identity.uid, "", identity.cgroup);
	workload = find_or_add(workloads, &labels);
	workload->sums[PROCESSES]++;
	workload->known[PROCESSES] = true;
	for (int family = MEMORY; family < FAMILY_COUNT; family++) {
		const struct asicmon_record *record = &process->records[families[family].source];
		int64_t *sum = &workload->sums[family];

		if (record->status == ASICMON_STATUS_OK)
			workload->known[family] = !__builtin_add_overflow(*sum, record->value, sum);
	}
}

static void append_workload(struct text lines[FAMILY_COUNT], const char *id,
			    const struct workload *workload)
{
	for (int family = 0; family < FAMILY_COUNT; family++) {
		const struct asicmon_metric_desc *desc =
			&asimov_process_metrics[families[family].source];
		struct text *out = &lines[family];

		if (!workload->known[family])
			continue;
		if (!out->length)
			series_heading(out, families[family].name, "gauge", families[family].help);
		text_printf(out, "%s{device=", families[family].name);
		escape_label(out, id);
		text_append_text(out, &workload->labels);
		series_end(out, workload->sums[family], family == PROCESSES ? 0 : desc->exponent);
	}
}

/* NULL if there is none, or it is stale because its worker hangs. */
static const struct asimov_processes *fresh_list(const struct agent *agent, size_t index,
						 uint64_t now_ns, uint64_t *time_ns)
{
	uint64_t interval_ns = agent->options.sampler.interval_ms * NSEC_PER_MSEC;
	const char *id = sampler_device(agent->sampler, index)->info.id;
	const struct asimov_processes *list = sampler_processes(agent->sampler, id, time_ns);

	if (!list || !list->count || now_ns > *time_ns + 2 * (LISTING_PERIOD_NS + interval_ns))
		return NULL;
	return list;
}

static void post(const struct agent *agent, uint64_t now_ns)
{
	struct text lines[FAMILY_COUNT] = { 0 };
	struct workloads workloads;
	uint64_t time_ns;

	for (size_t i = 0; i < sampler_device_count(agent->sampler); i++) {
		const struct asimov_processes *list = fresh_list(agent, i, now_ns, &time_ns);

		workloads.count = 0;
		for (size_t p = 0; list && p < list->count; p++)
			add_process(&workloads, sampler_sysroot(agent->sampler), &list->items[p]);
		for (size_t w = 0; w < workloads.count; w++) {
			append_workload(lines, sampler_device(agent->sampler, i)->info.id,
					&workloads.items[w]);
			text_free(&workloads.items[w].labels);
		}
	}
	for (int family = 1; family < FAMILY_COUNT; family++) {
		text_append_text(&lines[0], &lines[family]);
		text_free(&lines[family]);
	}
	bulletin_post(BULLETIN_WORKLOADS, &lines[0]);
}

/* Reading proc is the cost, so it waits until some list is new or has lapsed. */
static void post_if_changed(struct agent *agent)
{
	uint64_t now_ns = monotonic_ns(), stamp = 0, time_ns;

	for (size_t i = 0; i < sampler_device_count(agent->sampler); i++) {
		if (fresh_list(agent, i, now_ns, &time_ns))
			stamp += time_ns;
	}
	if (stamp != agent->workloads_stamp)
		post(agent, now_ns);
	agent->workloads_stamp = stamp;
}

static int start(struct agent *agent)
{
	post_if_changed(agent);
	return 0;
}

static void stop(struct agent *agent)
{
	(void)agent;
	bulletin_post(BULLETIN_WORKLOADS, &(struct text){ 0 });
}

const struct agent_part workload_metrics_part = {
	.start = start,
	.stop = stop,
	.after_round = post_if_changed,
};
