/* SPDX-License-Identifier: GPL-2.0-only */
/* A correct call of each ioctl about leases and health, for tests to spoil in their own ways. */
#ifndef KSELFTEST_IOCTL_CASES_H
#define KSELFTEST_IOCTL_CASES_H

#include "lease.h"

struct ioctl_case {
	const char *name;
	unsigned long command;
	uint32_t size;
	bool needs_admin;
};

/* Ends with an entry that has no name. */
extern const struct ioctl_case ioctl_cases[];

/* The scratch device with a lease on its first tile, and the GPU behind a gate. */
struct ioctl_scene {
	int fd;
	int lease;
	uint64_t scratch;
	uint64_t gpu;
	/* What one case needs. */
	int spare_lease;
	pid_t requester;
	struct asicmon_lease_name name;
	struct asicmon_lease_tile tile;
};

union ioctl_argument {
	struct { uint32_t size, flags; };
	struct asicmon_lease_acquire acquire;
	struct asicmon_lease_ref ref;
	struct asicmon_lease_get get;
	struct asicmon_quota quota;
	struct asicmon_gate_set gate;
	struct asicmon_gate_answer answer;
	struct asicmon_device_verdict verdict;
	struct asicmon_device_service service;
	struct asicmon_device_child child;
	char bytes[1024];
};

void scene_prepare(struct ioctl_scene *scene);
/* Returns the descriptor to make the call on. */
int case_prepare(const struct ioctl_case *which, struct ioctl_scene *scene,
		 union ioctl_argument *args);
/* Puts the scene back, given the call's result or negative errno. */
void case_finish(const struct ioctl_case *which, struct ioctl_scene *scene, int result);

#endif
