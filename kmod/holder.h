/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_HOLDER_H
#define ASICMON_HOLDER_H

#include <linux/asicmon_lease.h>

struct asicmon_client;

int asicmon_holder_acquire(struct asicmon_lease_acquire *args);
int asicmon_holder_open(const struct asicmon_lease_ref *args);
int asicmon_holder_revoke(const struct asicmon_lease_ref *args);
int asicmon_holder_release(struct asicmon_client *client, const struct asicmon_lease_ref *args);

#endif
