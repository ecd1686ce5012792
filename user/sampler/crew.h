/* SPDX-License-Identifier: MIT */
/* The worker processes: one for each spec that has devices, restarted if it dies. */
#ifndef SAMPLER_CREW_H
#define SAMPLER_CREW_H

#include "binding.h"

struct crew {
	int epoll; /* readable when there is something to dispatch */
	const char *sysroot;
	unsigned int interval_ms;
	uint32_t last_slot;
	struct worker *workers;
};

int crew_init(struct crew *crew, const char *sysroot, unsigned int interval_ms);
/* Remove every binding first. */
void crew_finish(struct crew *crew);

int crew_add(struct crew *crew, struct binding *binding);
void crew_remove(struct binding *binding);
/* False if its worker is stuck in a driver, and so may still hold the device open. */
bool crew_remove_and_close(struct binding *binding);

void crew_start_round(struct crew *crew, bool with_processes);
void crew_dispatch(struct crew *crew, int timeout_ms);
size_t crew_pids(const struct crew *crew, pid_t *pids, size_t room);
bool crew_pending(const struct crew *crew);
bool crew_wants_second_sample(const struct crew *crew);

#endif
