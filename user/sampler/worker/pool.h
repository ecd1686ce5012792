/* SPDX-License-Identifier: MIT */
/*
 * The threads that sample a worker's devices. One runner walks them all, which
 * is cheapest. Only when it is held up do more join in, so that a slow or hung
 * device delays the others by a few milliseconds at most. A process has one pool.
 */
#ifndef WORKER_POOL_H
#define WORKER_POOL_H

#include "job.h"

/* From now on only the pool may send on @channel. */
void pool_init(struct channel *channel);
void pool_add(struct job *job);
void pool_remove(uint32_t slot);
void pool_start_round(bool with_processes);
/* Looks after held-up runners. Returns the milliseconds until it is due again, or -1. */
int pool_supervise(void);
/* Removes every job. False if a runner may still be in the module's code. */
bool pool_finish(void);

#endif
