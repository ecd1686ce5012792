/* SPDX-License-Identifier: MIT */
/* Keeps a long-lived process's heap near what it really uses. */
#ifndef COMMON_HEAP_H
#define COMMON_HEAP_H

#include <malloc.h>

/* Threads that seldom allocate gain nothing from an arena each. Call it before any starts. */
static inline void heap_use_one_arena(void)
{
	mallopt(M_ARENA_MAX, 1);
}

/* Gives back what start-up and bursts have left free: at first often, then every 1,024 rounds. */
static inline void heap_trim_now_and_then(unsigned int round)
{
	if (!(round & (round - 1)) || round % 1024 == 0)
		malloc_trim(0);
}

#endif
