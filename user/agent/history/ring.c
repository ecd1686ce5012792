// SPDX-License-Identifier: MIT
#include "ring.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define GAP INT16_MIN
#define LARGEST INT16_MAX
/* Below any descriptor's, so that the first value that is not 0 sets it. */
#define FINEST_EXPONENT INT8_MIN

struct ring *ring_new(uint32_t length)
{
	struct ring *ring = malloc(sizeof(*ring) + length * sizeof(*ring->slots));

	if (!ring)
		return NULL;
	ring->length = length;
	ring->exponent = FINEST_EXPONENT;
	for (uint32_t slot = 0; slot < length; slot++)
		ring_set_gap(ring, slot);
	return ring;
}

/* Dividing, not multiplying by an inexact tenth, gives 37 * 10^-2 as the 0.37 that one types. */
static double scale(double value, int power)
{
	return power < 0 ? value / pow(10, -power) : value * pow(10, power);
}

static void change_exponent(struct ring *ring, int exponent)
{
	for (uint32_t slot = 0; exponent != ring->exponent && slot < ring->length; slot++) {
		if (ring->slots[slot] && ring->slots[slot] != GAP)
			ring->slots[slot] = (int16_t)lround(
				scale(ring->slots[slot], ring->exponent - exponent));
	}
	ring->exponent = exponent;
}

/* Wins back the digits that a spike cost, once it has left the ring. */
static void refine(struct ring *ring)
{
	int largest = 0, exponent = ring->exponent;

	for (uint32_t slot = 0; slot < ring->length; slot++) {
		if (ring->slots[slot] != GAP)
			largest = MAX(largest, abs(ring->slots[slot]));
	}
	for (; largest && largest <= LARGEST / 10; largest *= 10)
		exponent--;
	change_exponent(ring, largest ? exponent : FINEST_EXPONENT);
}

void ring_set(struct ring *ring, uint32_t slot, int64_t value, int exponent)
{
	int needed;

	ring_set_gap(ring, slot);
	if (!slot)
		refine(ring);
	for (needed = ring->exponent; fabs(scale((double)value, exponent - needed)) > LARGEST;)
		needed++;
	change_exponent(ring, needed);
	ring->slots[slot] = (int16_t)lround(scale((double)value, exponent - needed));
}

void ring_set_gap(struct ring *ring, uint32_t slot)
{
	ring->slots[slot] = GAP;
}

bool ring_get(const struct ring *ring, uint32_t slot, double *value)
{
	*value = scale(ring->slots[slot], ring->exponent);
	return ring->slots[slot] != GAP;
}
