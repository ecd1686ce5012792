/* SPDX-License-Identifier: MIT */
/* The devices as they are offered to a scheduler or to a container runtime. */
#ifndef CLI_OFFER_H
#define CLI_OFFER_H

#include <jansson.h>

/*
 * Returns an array of the devices in @names, which ends with NULL, or with no names of all that
 * have a driver and are not divided into partitions. Each is as in the inventory, and also has
 * "cooperating", and its "variables" and "nodes". Says why it returns NULL, as for no device.
 */
json_t *offer_fetch(const char *sysroot, char *const *names);

#endif
