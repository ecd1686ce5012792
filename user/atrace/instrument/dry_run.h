/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_INSTRUMENT_DRY_RUN_H
#define ATRACE_INSTRUMENT_DRY_RUN_H

#include <sys/types.h>

#include "atrace/instrument/choice.h"

/* Lists what would be instrumented in @command, or else in @pid. Returns an exit status. */
int dry_run(const struct choice *choice, const char *command, pid_t pid);

#endif
