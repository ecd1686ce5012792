/* SPDX-License-Identifier: MIT */
/* The rows of `asicmon diag`. */
#ifndef HEALTH_CHECKS_H
#define HEALTH_CHECKS_H

#include <jansson.h>

#include "health.h"
#include "job.h"

/* From the latest sample and the ledger; they touch no hardware. */
json_t *checks_quick(const struct health *health, const struct member *member);
json_t *checks_of_test(const char *id, const struct job_result *result);

#endif
