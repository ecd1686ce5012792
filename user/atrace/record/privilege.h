/* SPDX-License-Identifier: MIT */
/* The capabilities that open perf events and load probes, and are not needed after that. */
#ifndef ATRACE_RECORD_PRIVILEGE_H
#define ATRACE_RECORD_PRIVILEGE_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether /proc shuts this process's descriptors to a plain process of its user. */
bool privilege_hides_us(void);

/* Whether the user may look into @tid. The agent lends capabilities for the user's own alone. */
bool privilege_covers(pid_t tid);

/*
 * Gives them up, unless the user is root. Capabilities are a thread's, so there must be only one.
 * Returns 0, or -1 having logged why.
 */
int privilege_shed(void);

#endif
