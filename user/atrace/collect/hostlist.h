/* SPDX-License-Identifier: MIT */
/* Slurm's lists of hosts, such as "login,rack[1-2]-n[08-10,15]". */
#ifndef ATRACE_COLLECT_HOSTLIST_H
#define ATRACE_COLLECT_HOSTLIST_H

#include "atrace/collect/problem.h"
#include "common/json_value.h"

#define HOSTLIST_MAX_HOSTS 16384
#define HOST_NAME_SIZE 256

/*
 * Adds each host as a key of @hosts, which keeps their order and drops repeats. A host may end in
 * ":PORT", and brackets that hold a colon are an IPv6 address.
 */
int hostlist_expand(const char *list, json_t *hosts, struct problem *problem);

#endif
