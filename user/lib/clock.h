/* SPDX-License-Identifier: MIT */
#ifndef LIB_CLOCK_H
#define LIB_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline int64_t realtime_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * (int64_t)NSEC_PER_SEC + now.tv_nsec;
}

/* For poll() and its kin; 0 once the deadline has passed. */
static inline int milliseconds_until(uint64_t deadline_ns)
{
	uint64_t now = monotonic_ns();

	return now < deadline_ns ? (int)((deadline_ns - now - 1) / NSEC_PER_MSEC + 1) : 0;
}

/* How far this time namespace's monotonic clock is ahead of the pages' clock. */
int64_t clock_namespace_offset_ns(void);

#endif
