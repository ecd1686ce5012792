/* SPDX-License-Identifier: MIT */
/* The fault policy's action "trace". */
#ifndef AGENT_COLLECT_AUTOMATIC_H
#define AGENT_COLLECT_AUTOMATIC_H

#include "agent/agent.h"
#include "policy/policy.h"

/* Starts a collection of whatever uses @device, unless the last one was too recent. */
void collect_for_fault(struct agent *agent, const struct policy *policy, const char *device,
		       const char *fault_id, const char *fault_type);

#endif
