// SPDX-License-Identifier: MIT
/* atrace record --kernel. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "atrace/kernel/adopt.h"
#include "atrace/kernel/events.h"
#include "atrace/kernel/sources.h"
#include "atrace/record/launcher.h"
#include "common/array.h"
#include "common/command.h"

/* The module reads a clock every 100 ms, and two readings are enough. */
#define CLOCK_NAP_US 10000
#define CLOCK_NAPS 100

enum {
	OPTION_KERNEL = 1,
	OPTION_CGROUP,
};

/* In the order of enum probe_group. */
static const char *const group_names[] = { "sched", "ioctl", "fence", "tile" };

static struct probe_request request = { .cgroup_fd = -1, .take = kernel_events_take };
static const char *cgroup;
static struct probes *probes;
static struct kernel_events *events;

static int take_groups(const char *list)
{
	for (const char *word = list;; word++) {
		size_t length = strcspn(word, ","), group = 0;

		while (group < ARRAY_SIZE(group_names) &&
		       (strlen(group_names[group]) != length ||
			strncmp(word, group_names[group], length) != 0))
			group++;
		if (group == ARRAY_SIZE(group_names))
			return usage_error("record",
					   "--kernel takes sched, ioctl, fence or tile, not '%.*s'",
					   (int)length, word);
		request.named |= 1 << group;
		request.groups |= 1 << group;
		word += length;
		if (!*word)
			return 0;
	}
}

static int take_option(int option, const char *argument)
{
	if (option == OPTION_CGROUP)
		cgroup = argument;
	else if (argument)
		return take_groups(argument);
	else
		request.groups = PROBE_ALL;
	return 0;
}

static int check(bool attaching)
{
	struct statfs status;

	(void)attaching;
	if (!cgroup)
		return 0;
	request.groups = request.groups ?: PROBE_ALL;
	request.cgroup_fd = open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (request.cgroup_fd < 0)
		return usage_error("record", "cannot open the cgroup %s: %s", cgroup,
				   strerror(errno));
	if (fstatfs(request.cgroup_fd, &status) || status.f_type != CGROUP2_SUPER_MAGIC)
		return usage_error("record", "%s is not a folder of cgroup version 2", cgroup);
	return 0;
}

/* Loading takes a while, which is not to count as part of the run. */
static int prepare(struct recorder *recorder)
{
	if (!request.groups)
		return 0;
	request.context = events = kernel_events_new(recorder);
	probes = probes_load(recorder, &request);
	return 0;
}

static int start(struct recorder *recorder)
{
	if (probes && !probes_attach(probes, recorder)) {
		probes_free(probes);
		probes = NULL;
	}
	if (!probes)
		return 0;
	adopt_family(probes, recorder->pid);
	if (cgroup)
		adopt_cgroup(probes, cgroup);
	return 0;
}

static void take_records(struct recorder *recorder)
{
	recorder_lost(recorder, 0, probes_drain(probes));
}

static void stop(struct recorder *recorder)
{
	probes_stop(probes);
	take_records(recorder);
	for (int nap = 0; nap < CLOCK_NAPS && tiles_await_clocks(&events->tiles); nap++) {
		usleep(CLOCK_NAP_US);
		take_records(recorder);
	}
	probes_free(probes);
	probes = NULL;
}

static void drain(struct recorder *recorder)
{
	if (!probes)
		return;
	take_records(recorder);
	/* The command may run on for days, and the whole host would pay for the probes. */
	if (recorder_now() >= launcher_of(recorder)->until)
		stop(recorder);
}

static void finish(struct recorder *recorder)
{
	if (probes)
		stop(recorder);
	if (events)
		kernel_events_finish(events);
	if (request.cgroup_fd >= 0)
		close(request.cgroup_fd);
}

const struct source kernel_source = {
	.help = "      --kernel[=LIST]       Kernel events, by eBPF: sched, ioctl, fence, tile (default: all)\n"
		"      --cgroup DIR          Kernel events of every process in this cgroup too\n",
	.options =
		(const struct option[]){
			{ "kernel", optional_argument, NULL, OPTION_KERNEL },
			{ "cgroup", required_argument, NULL, OPTION_CGROUP },
			{ 0 },
		},
	.option = take_option,
	.check = check,
	.prepare = prepare,
	.start = start,
	.drain = drain,
	.finish = finish,
};
