/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_OWNER_H
#define ASICMON_OWNER_H

#include <linux/asicmon_lease.h>
#include <linux/uidgid.h>

struct cgroup;

/* Who is charged for a lease. It holds a reference to the cgroup. */
struct asicmon_owner {
	kuid_t uid;
	struct cgroup *cgroup;
};

u32 asicmon_owner_group(void);
bool asicmon_owner_may_lease(void);
void asicmon_owner_init_current(struct asicmon_owner *owner);
int asicmon_owner_init(struct asicmon_owner *owner, const struct asicmon_lease_acquire *args);
void asicmon_owner_fini(struct asicmon_owner *owner);
bool asicmon_owner_is_in(const struct asicmon_owner *owner, u64 id);
bool asicmon_owner_is_current(const struct asicmon_owner *owner);

#endif
