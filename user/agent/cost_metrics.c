// SPDX-License-Identifier: MIT
/* What the agent itself costs and how well it keeps time, renewed once a round. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/bulletin.h"
#include "agent/rounds.h"
#include "agent/series.h"
#include "common/decimal.h"
#include "lib/clock.h"

#define MEASURE_EVERY_NS NSEC_PER_SEC
#define MAX_WORKERS 64

struct cost {
	int64_t started_ms;
	uint64_t measure_ns; /* when to do so next */
	int64_t cpu_us;
	int64_t resident_bytes;
};

static int64_t resident_bytes(pid_t pid)
{
	char path[32], text[128] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/statm", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) < 0)
		text[0] = '\0';
	close(fd);
	return strtoll(strchrnul(text, ' '), NULL, 10) * getpagesize();
}

static int64_t cpu_us(pid_t pid)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
		return 0;
	return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

static int64_t ended_children_cpu_us(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_CHILDREN, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
	       usage.ru_stime.tv_usec;
}

static void measure(struct cost *cost, const struct sampler *sampler)
{
	pid_t pids[1 + MAX_WORKERS] = { getpid() };
	size_t count = 1 + sampler_worker_pids(sampler, pids + 1, MAX_WORKERS);
	int64_t total_us = ended_children_cpu_us();

	cost->resident_bytes = 0;
	for (size_t i = 0; i < count; i++) {
		total_us += cpu_us(pids[i]);
		cost->resident_bytes += resident_bytes(pids[i]);
	}
	/* A worker that cannot die yet is counted nowhere, and a dip would pass for a restart. */
	cost->cpu_us = MAX(cost->cpu_us, total_us);
}

static void append_figure(struct text *out, const char *name, const char *type, const char *help,
			  int64_t value, int exponent)
{
	series_heading(out, name, type, help);
	text_append(out, name);
	text_append_char(out, ' ');
	decimal_append(out, value, exponent);
	text_append_char(out, '\n');
}

static void append_rounds(struct text *out, const struct agent *agent)
{
	const struct round_totals *totals = rounds_totals(agent->rounds);

	append_figure(out, "asicmon_agent_interval_seconds", "gauge", "Time between samples",
		      agent->options.sampler.interval_ms, -3);
	append_figure(out, "asicmon_agent_rounds_total", "counter", "Rounds of sampling",
		      totals->finished, 0);
	append_figure(out, "asicmon_agent_missed_rounds_total", "counter",
		      "Rounds skipped because the agent was held up", totals->missed, 0);
	append_figure(out, "asicmon_agent_round_delay_seconds_total", "counter",
		      "Time by which rounds started late", totals->delay_ns, -9);
	append_figure(out, "asicmon_agent_round_duration_seconds_total", "counter",
		      "Time from the start of each round to its last result", totals->duration_ns,
		      -9);
	append_figure(out, "asicmon_agent_last_round_timestamp_seconds", "gauge",
		      "When the last round ended", realtime_ns() / (int64_t)NSEC_PER_MSEC, -3);
}

static void post(struct agent *agent)
{
	struct cost *cost = agent->cost;
	uint64_t now_ns = monotonic_ns();
	struct text out = { 0 };

	if (now_ns >= cost->measure_ns) {
		measure(cost, agent->sampler);
		cost->measure_ns = now_ns + MEASURE_EVERY_NS;
	}
	series_heading(&out, "asicmon_agent_info", "gauge", "The agent's release");
	text_append(&out, "asicmon_agent_info{version=\"" ASICMON_VERSION "\"} 1\n");
	append_figure(&out, "asicmon_agent_start_time_seconds", "gauge", "When the agent started",
		      cost->started_ms, -3);
	append_figure(&out, "asicmon_agent_cpu_seconds_total", "counter",
		      "Processor time of the agent and its workers", cost->cpu_us, -6);
	if (cost->resident_bytes)
		append_figure(&out, "asicmon_agent_resident_memory_bytes", "gauge",
			      "Sum of the resident memory of the agent and its workers",
			      cost->resident_bytes, 0);
	append_rounds(&out, agent);
	bulletin_post(BULLETIN_COST, &out);
}

static int start(struct agent *agent)
{
	agent->cost = calloc(1, sizeof(*agent->cost));
	if (!agent->cost)
		return agent_out_of_memory();
	agent->cost->started_ms = realtime_ns() / (int64_t)NSEC_PER_MSEC;
	post(agent);
	return 0;
}

static void stop(struct agent *agent)
{
	bulletin_post(BULLETIN_COST, &(struct text){ 0 });
	free(agent->cost);
}

const struct agent_part cost_metrics_part = { .start = start, .stop = stop, .after_round = post };
