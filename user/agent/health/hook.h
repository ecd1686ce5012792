/* SPDX-License-Identifier: MIT */
/* Runs a rule's program, with no shell and no arguments: the facts are in its environment. */
#ifndef HEALTH_HOOK_H
#define HEALTH_HOOK_H

#include "agent/loop.h"
#include "ledger.h"

struct hooks;

/* NULL if out of memory. */
struct hooks *hooks_new(struct loop *loop, const char *run_dir);
/* Kills the hook that is running, and drops those that wait. */
void hooks_free(struct hooks *hooks);
/* Hooks run one at a time, so that they hear of events in order. */
void hooks_run(struct hooks *hooks, const struct policy *policy, const struct fault *fault,
	       const char *event);

/* Whether an unprivileged user could change or replace the file; if so, @problem says who. */
bool others_can_change(const char *path, char problem[DETAIL_SIZE]);

#endif
