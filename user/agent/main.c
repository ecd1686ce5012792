// SPDX-License-Identifier: MIT
/* asicmond: starts the parts, runs the loop, and stops them in reverse. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent.h"
#include "common/array.h"
#include "common/heap.h"
#include "common/log.h"
#include "common/streams.h"

static const struct agent_part *const parts[] = {
	&config_part,
	&gate_entry_part,
	&rounds_part,
	&hotplug_part,
	&api_part,
	&dcgm_part,
	&http_part,
	&watchdog_part,
	&quotas_part,
	&collect_part,
	&health_part,
	&log_level_part,
	&devices_part,
	&usage_part,
	&gate_part,
	&lease_metrics_part,
	&workload_metrics_part,
	&cost_metrics_part,
	&history_part,
	&config_check_part,
	/* Last, because scripts and systemd take their word that the agent is ready. */
	&http_open_part,
};

#define TELL_PARTS(hook, agent) \
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) { \
		if (parts[i]->hook) \
			parts[i]->hook(agent); \
	}

void agent_after_round(struct agent *agent)
{
	TELL_PARTS(after_round, agent);
}

void agent_after_scan(struct agent *agent)
{
	TELL_PARTS(after_scan, agent);
}

int agent_out_of_memory(void)
{
	log_error("out of memory");
	return -ENOMEM;
}

static int run_parts(struct agent *agent)
{
	size_t started = 0;
	int err = 0;

	while (!err && started < ARRAY_SIZE(parts))
		err = parts[started++]->start(agent);
	if (!err)
		loop_run(agent->loop);
	while (started--) {
		if (parts[started]->stop)
			parts[started]->stop(agent);
	}
	return err;
}

/* Before any thread starts, so that all of them inherit the mask. */
static int catch_signals(void)
{
	sigset_t caught;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&caught);
	sigaddset(&caught, SIGHUP);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void take_signal(void *context)
{
	struct signalfd_siginfo received;
	struct agent *agent = context;

	if (read(agent->signals, &received, sizeof(received)) != sizeof(received))
		return;
	if (received.ssi_signo != SIGHUP) {
		loop_quit(agent->loop);
		return;
	}
	TELL_PARTS(reload, agent);
}

int main(int argc, char **argv)
{
	struct agent agent = { 0 };
	int err;

	streams_reserve();
	heap_use_one_arena();
	agent_parse_options(argc, argv, &agent.options);
	agent.signals = catch_signals();
	if (agent.signals < 0) {
		log_error("cannot catch signals: %s", strerror(errno));
		return EXIT_FAILURE;
	}

	agent.loop = loop_new();
	if (agent.loop && loop_add(agent.loop, agent.signals, take_signal, &agent))
		err = run_parts(&agent);
	else
		err = agent_out_of_memory();
	loop_free(agent.loop);
	close(agent.signals);
	if (err)
		return err == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	return EXIT_SUCCESS;
}
