/* SPDX-License-Identifier: MIT */
/* The eBPF programs of user/bpf/probes.bpf.c: loading them, and taking their records. */
#ifndef ATRACE_KERNEL_PROBES_H
#define ATRACE_KERNEL_PROBES_H

#include "atrace/kernel/records.h"
#include "atrace/record/recorder.h"

enum probe_group {
	PROBE_SCHED = 1 << 0,
	PROBE_IOCTL = 1 << 1,
	PROBE_FENCE = 1 << 2,
	PROBE_TILE = 1 << 3,
	PROBE_ALL = (1 << 4) - 1,
};

struct probe_request {
	unsigned int groups;
	unsigned int named; /* those whose absence the user would want to hear of on any host */
	int cgroup_fd; /* or -1 */
	void (*take)(void *context, const struct kernel_header *record);
	void *context;
};

struct probes;

/* These make a note of whatever is missing, and return NULL or false if everything is. */
struct probes *probes_load(struct recorder *recorder, const struct probe_request *request);
bool probes_attach(struct probes *probes, struct recorder *recorder);
void probes_free(struct probes *probes);

/* From now on; its children follow by themselves. */
void probes_follow_process(struct probes *probes, uint32_t pid);
void probes_follow_lease(struct probes *probes, uint64_t lease, uint32_t pid);

/* Hands over the records that have come. Returns how many were lost since the last call. */
uint64_t probes_drain(struct probes *probes);

/* Stops all but the device clocks, and ends each thread's state. */
void probes_stop(struct probes *probes);

#endif
