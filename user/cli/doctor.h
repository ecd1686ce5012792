/* SPDX-License-Identifier: MIT */
#ifndef CLI_DOCTOR_H
#define CLI_DOCTOR_H

#include <jansson.h>

#include "cli/watch.h"

/* Everything that `asicmon doctor --json` prints. NULL if out of memory. */
json_t *doctor_examine(const struct watch *watch);

#endif
