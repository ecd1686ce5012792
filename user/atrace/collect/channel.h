/* SPDX-License-Identifier: MIT */
/* A child's side of protocol.h. */
#ifndef ATRACE_COLLECT_CHANNEL_H
#define ATRACE_COLLECT_CHANNEL_H

#include "atrace/collect/problem.h"
#include "common/json_value.h"

/* Exits unless the agent started this program. */
json_t *channel_take_order(void);
/* Sends {@kind: @value}, and takes over @value. It is no harm if the agent has gone. */
void channel_tell(const char *kind, json_t *value);
void channel_tell_state(const char *state);
void channel_refuse(const struct problem *problem);
/* NULL if the agent has gone, or is silent for that long. */
json_t *channel_receive(int timeout_ms);

#endif
