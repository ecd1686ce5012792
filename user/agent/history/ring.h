/* SPDX-License-Identifier: MIT */
/*
 * One metric's recent values, in two bytes each. They share a power of ten,
 * so each is exact to 1 part in 3,000 of the largest that the ring has lately held.
 */
#ifndef AGENT_HISTORY_RING_H
#define AGENT_HISTORY_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
	uint32_t length;
	int exponent;
	int16_t slots[];
};

/* All its slots are gaps. NULL if out of memory; release it with free(). */
struct ring *ring_new(uint32_t length);
/* Stores @value * 10^@exponent. Fill the slots in turn. */
void ring_set(struct ring *ring, uint32_t slot, int64_t value, int exponent);
void ring_set_gap(struct ring *ring, uint32_t slot);
/* False for a gap. */
bool ring_get(const struct ring *ring, uint32_t slot, double *value);

#endif
