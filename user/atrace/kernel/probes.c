// SPDX-License-Identifier: MIT
#include "atrace/kernel/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "atrace/model/strings.h"
#include "atrace/record/skeleton.h"
#include "clock.h"
#include "common/array.h"
#include "probes.skel.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define MODULE_DIR "/sys/module/asicmon"
/* A drain ends after this many, so that a flood cannot keep the launcher from its other work. */
#define RECORDS_PER_DRAIN 200000

struct probes {
	struct probe_request request;
	struct probes_bpf *bpf;
	struct ring_buffer *ring;
	uint64_t lost;
	unsigned int taken;
};

/* The first whose prefix a program's name has says which groups need the program. */
static const struct {
	const char *prefix;
	unsigned int groups;
} uses[] = {
	{ "on_sched_waking", PROBE_SCHED },
	{ "on_sched_", PROBE_ALL },
	{ "on_sys_", PROBE_IOCTL | PROBE_FENCE },
	{ "on_dma_fence_", PROBE_FENCE },
	{ "on_asicmon_", PROBE_TILE },
	{ "on_", PROBE_SCHED | PROBE_FENCE }, /* interrupts */
};

static uint64_t kernel_now(void)
{
	return recorder_now() - clock_namespace_offset_ns();
}

static unsigned int groups_of(const struct bpf_program *program)
{
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		if (starts_with(bpf_program__name(program), uses[i].prefix))
			return uses[i].groups;
	}
	return 0;
}

static __attribute__((format(printf, 2, 0))) int log_libbpf(enum libbpf_print_level level,
							    const char *format, va_list args)
{
	if (level == LIBBPF_WARN && getenv("ATRACE_BPF_LOG"))
		return vfprintf(stderr, format, args);
	return 0;
}

static int take_record(void *context, void *record, size_t size)
{
	struct probes *probes = context;

	(void)size;
	probes->request.take(probes->request.context, record);
	return ++probes->taken < RECORDS_PER_DRAIN ? 0 : -EAGAIN;
}

static int load(struct probes *probes)
{
	const struct probe_request *request = &probes->request;
	struct bpf_program *program;
	struct probes_bpf *bpf;
	uint32_t only = 0;
	int err;

	libbpf_set_print(log_libbpf);
	bpf = probes->bpf = probes_bpf__open();
	if (!bpf)
		return -errno;
	bpf->rodata->follows_switches = request->groups & PROBE_SCHED;
	bpf->rodata->keeps_ioctls = request->groups & PROBE_IOCTL;
	bpf->rodata->follows_cgroup = request->cgroup_fd >= 0;
	bpf_object__for_each_program(program, bpf->obj)
	{
		if (groups_of(program))
			bpf_program__set_autoload(program, groups_of(program) & request->groups);
	}
	err = probes_bpf__load(bpf);
	if (!err && request->cgroup_fd >= 0)
		err = bpf_map_update_elem(bpf_map__fd(bpf->maps.cgroup), &only, &request->cgroup_fd,
					  BPF_ANY);
	if (err)
		return err;
	probes->ring = ring_buffer__new(bpf_map__fd(bpf->maps.ring), take_record, probes, NULL);
	return probes->ring ? 0 : -errno;
}

static void explain_failure(struct recorder *recorder, int err)
{
	static const char missing[] = "no scheduler, ioctl, fence or tile events";

	if (err == -EPERM)
		recorder_note(recorder, "%s: eBPF needs root, or CAP_BPF and CAP_PERFMON", missing);
	else if (access(KERNEL_BTF, F_OK))
		recorder_note(recorder, "%s: the kernel has no BTF (CONFIG_DEBUG_INFO_BTF)",
			      missing);
	else
		recorder_note(recorder,
			      "%s: the probes do not load: %s; ATRACE_BPF_LOG=1 says more", missing,
			      strerror(-err));
}

/* Returns 0, or the error of a program that every group needs. */
static int attach_all(struct probes *probes, struct recorder *recorder)
{
	const struct bpf_object_skeleton *skeleton = probes->bpf->skeleton;
	unsigned int failed = 0;

	for (int i = 0; i < skeleton->prog_cnt; i++) {
		struct bpf_program *program = *skeleton->progs[i].prog;
		unsigned int groups = groups_of(program) & probes->request.groups & ~failed;

		if (!groups || (*skeleton->progs[i].link = bpf_program__attach(program)))
			continue;
		if (groups_of(program) == PROBE_ALL)
			return -errno;
		if (groups != PROBE_TILE || access(MODULE_DIR, F_OK) == 0)
			recorder_note(recorder,
				      "kernel events are missing: cannot attach to %s: %s",
				      bpf_program__name(program) + strlen("on_"), strerror(errno));
		else if (probes->request.named & PROBE_TILE)
			recorder_note(recorder, "no tile events: the asicmon module is not loaded");
		if (groups_of(program) == PROBE_TILE || groups_of(program) == PROBE_FENCE)
			failed |= groups;
	}
	return 0;
}

struct probes *probes_load(struct recorder *recorder, const struct probe_request *request)
{
	struct probes *probes = allocate(1, sizeof(*probes));
	int err;

	probes->request = *request;
	err = load(probes);
	if (!err)
		return probes;
	explain_failure(recorder, err);
	probes_free(probes);
	return NULL;
}

bool probes_attach(struct probes *probes, struct recorder *recorder)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	int err = bpf_prog_test_run_opts(bpf_program__fd(probes->bpf->progs.learn_namespace), &run);

	err = err ?: attach_all(probes, recorder);
	if (err)
		explain_failure(recorder, err);
	probes->bpf->bss->started = kernel_now();
	return !err;
}

void probes_free(struct probes *probes)
{
	ring_buffer__free(probes->ring);
	probes_bpf__destroy(probes->bpf);
	free(probes);
}

static void count_lost(struct probes *probes, uint64_t count)
{
	__atomic_add_fetch(&probes->bpf->bss->lost, count, __ATOMIC_RELAXED);
}

static void insert(struct probes *probes, const struct bpf_map *map, const void *key, uint32_t pid)
{
	if (bpf_map_update_elem(bpf_map__fd(map), key, &pid, BPF_ANY))
		count_lost(probes, 1);
}

void probes_follow_process(struct probes *probes, uint32_t pid)
{
	insert(probes, probes->bpf->maps.processes, &pid, pid);
}

void probes_follow_lease(struct probes *probes, uint64_t lease, uint32_t pid)
{
	insert(probes, probes->bpf->maps.leases, &lease, pid);
}

uint64_t probes_drain(struct probes *probes)
{
	uint64_t counted = probes->lost;

	probes->taken = 0;
	ring_buffer__consume(probes->ring);
	probes->lost = __atomic_load_n(&probes->bpf->bss->lost, __ATOMIC_RELAXED);
	return probes->lost - counted;
}

static void end_states(struct probes *probes, uint64_t now)
{
	int threads = bpf_map__fd(probes->bpf->maps.threads);
	struct kernel_thread thread;
	uint64_t task;

	while (bpf_map_get_next_key(threads, NULL, &task) == 0 &&
	       bpf_map_lookup_and_delete_elem(threads, &task, &thread) == 0) {
		struct kernel_pause *pause = &thread.pause;

		pause->header.time = now;
		pause->off = pause->off ?: now;
		if (pause->reason == PAUSE_PREEMPTED)
			pause->ready = pause->off;
		else if (pause->ready < pause->off)
			pause->ready = now;
		probes->request.take(probes->request.context, &pause->header);
	}
}

/* The kernel skips a program for an interrupt that arrives while the program runs. */
static void count_skipped(struct probes *probes, const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	if ((groups_of(program) == PROBE_FENCE || groups_of(program) == PROBE_TILE) &&
	    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
		count_lost(probes, info.recursion_misses);
}

void probes_stop(struct probes *probes)
{
	const struct bpf_object_skeleton *skeleton = probes->bpf->skeleton;

	for (int i = 0; i < skeleton->prog_cnt; i++) {
		struct bpf_link **link = skeleton->progs[i].link;

		count_skipped(probes, *skeleton->progs[i].prog);
		if (link != &probes->bpf->links.on_asicmon_clock) {
			bpf_link__destroy(*link);
			*link = NULL;
		}
	}
	if (probes->request.groups & PROBE_SCHED)
		end_states(probes, kernel_now());
}
