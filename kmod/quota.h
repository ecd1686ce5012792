/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_QUOTA_H
#define ASICMON_QUOTA_H

#include <linux/asicmon_lease.h>
#include <linux/uidgid.h>

struct asicmon_lease;
struct asicmon_request;

int asicmon_quota_set(const struct asicmon_quota *args);
int asicmon_quota_get(struct asicmon_quota *args);
void asicmon_quota_exit(void);

/* These need the ledger's lock. */
int asicmon_quota_add_lease(struct asicmon_request *request);
void asicmon_quota_remove_lease(const struct asicmon_lease *lease);
int asicmon_quota_check(struct asicmon_request *request, u32 tiles);
void asicmon_quota_charge(const struct asicmon_lease *lease, int tiles);
void asicmon_quota_forget_owner(kuid_t uid);

#endif
