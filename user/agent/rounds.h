/* SPDX-License-Identifier: MIT */
/* How well the sampling clock has kept time since the agent started. */
#ifndef AGENT_ROUNDS_H
#define AGENT_ROUNDS_H

#include <stdint.h>

struct round_totals {
	int64_t finished;
	int64_t missed; /* never started, because the loop was held up */
	int64_t delay_ns; /* from when each was due to its start */
	int64_t duration_ns; /* from there to its last result */
};

struct rounds;
const struct round_totals *rounds_totals(const struct rounds *rounds);

#endif
