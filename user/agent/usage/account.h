/* SPDX-License-Identifier: MIT */
/* What one lease, or one unleased process on one device, is charged. Times are CLOCK_REALTIME. */
#ifndef USAGE_ACCOUNT_H
#define USAGE_ACCOUNT_H

#include <stdbool.h>
#include <stdint.h>

#define ACCOUNT_KEY_SIZE 160

/* Each time is summed over tiles. */
struct amounts {
	int64_t held_ns;
	int64_t measured_ns; /* of that, the time for which it is known how busy it was */
	int64_t busy_ns;
	int64_t metered_ns; /* and the time for which its energy is known */
	int64_t energy_uj;
	int64_t errors;
	int64_t peak_memory; /* -1 if unknown */
};

/* The source's running totals as last charged. Stored with the charges, so that none repeats. */
struct cursor {
	int64_t until_ns; /* 0 for a new account */
	int64_t held_ns;
	int64_t measured_ns;
	int64_t busy_ns;
	int64_t errors;
};

struct account {
	char key[ACCOUNT_KEY_SIZE];
	int64_t lease; /* 0 for a process */
	int64_t uid; /* -1 if unknown; the texts are NULL then */
	char *job, *cgroup, *command;

	struct cursor cursor;
	int64_t pending_from_ns;
	struct amounts pending; /* not stored yet */
	bool changed;
};

#endif
