/* SPDX-License-Identifier: MIT */
/* Decides whether a reset or test may run, one at a time for each device, and books its result. */
#ifndef HEALTH_MAINTENANCE_H
#define HEALTH_MAINTENANCE_H

#include "health.h"
#include "job.h"

/* NULL if out of memory. */
struct maintenance *maintenance_new(struct health *health);
/* Tells those who wait that the agent is stopping. */
void maintenance_free(struct maintenance *maintenance);

/* Books the resets that faults are due. They start once the store has that. */
void maintenance_plan(struct maintenance *maintenance);
void maintenance_start_planned(struct maintenance *maintenance);

/* For a person. @done is called once: later if this returns true, else before it returns. */
bool maintenance_request(struct maintenance *maintenance, struct member *member, enum job_kind kind,
			 int tile, bool force, job_done *done, void *context);

#endif
