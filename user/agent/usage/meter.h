/* SPDX-License-Identifier: MIT */
/* What a whole device did during the last round. Only devices that are in use are read. */
#ifndef USAGE_METER_H
#define USAGE_METER_H

#include <asicmon.h>

#include "account.h"

struct meter {
	char id[ASICMON_ID_SIZE];
	bool used; /* during this round */

	/* For one tile's worth of time; @held_ns stays 0. */
	struct amounts round;
	int tile_count;

	struct asicmon_device *device;
	struct asicmon_sample *sample;
	uint64_t read_ns;
	double joules; /* the counter's last value, or NaN */
	struct meter *next;
};

struct meters {
	struct asicmon *host;
	uint64_t longest_round_ns; /* over a longer gap, a gauge says nothing */
	struct meter *first;
};

/* Reads the device, once a round. NULL if it is not there. */
const struct meter *meters_read(struct meters *meters, const char *id);
/* Forgets those that were not read during the round. */
void meters_end_round(struct meters *meters);
void meters_close(struct meters *meters);

#endif
