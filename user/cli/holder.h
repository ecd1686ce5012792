/* SPDX-License-Identifier: MIT */
/* What the commands about leases share. */
#ifndef CLI_HOLDER_H
#define CLI_HOLDER_H

#include <asicmon.h>
#include <sys/types.h>

#include "common/table.h"

/* NULL, having said why, unless the module is there. */
struct asicmon *holder_open_host(void);

/* The id of the one of @devices that @name stands for, or else @name. @devices may be NULL. */
const char *holder_device_id(struct asicmon_device **devices, const char *name);

/* Takes a name or a number. Returns 0, or the result of usage_error(). */
int holder_parse_user(const char *command, const char *name, uid_t *uid);
/* The name, or else the number. */
void holder_add_user(struct table *table, uid_t uid);

/* Such as "sim0/0-2,sim1/3". */
void holder_append_tiles(struct text *text, const struct asicmon_lease_info *lease);
/* False unless the busy time of every tile is known. */
bool holder_busy_is_known(const struct asicmon_lease_info *lease);

#endif
