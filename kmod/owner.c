// SPDX-License-Identifier: GPL-2.0-only
/* Who may lease, and in whose name. */
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/moduleparam.h>
#include <linux/user_namespace.h>

#include "compat.h"
#include "owner.h"

static long lease_group = -1;

static int set_group(const char *text, const struct kernel_param *param)
{
	long gid;

	/* A number that wrapped would let in the wrong group, or everyone. */
	if (kstrtol(text, 10, &gid) || gid < -1 || (s64)gid >= ASICMON_ANY_GROUP)
		return -EINVAL;
	WRITE_ONCE(lease_group, gid);
	return 0;
}

static const struct kernel_param_ops group_ops = { .set = set_group, .get = param_get_long };
module_param_cb(lease_group, &group_ops, &lease_group, 0644);
MODULE_PARM_DESC(lease_group, "The gid that may take leases, or -1 (the default) for anyone");

u32 asicmon_owner_group(void)
{
	return READ_ONCE(lease_group);
}

bool asicmon_owner_may_lease(void)
{
	u32 gid = asicmon_owner_group();

	return gid == ASICMON_ANY_GROUP || in_egroup_p(KGIDT_INIT(gid)) || capable(CAP_SYS_ADMIN);
}

/* A user namespace may map many uids, all of which are its unprivileged creator's. */
static kuid_t charged_uid(void)
{
	kuid_t uid = current_euid();

	for (struct user_namespace *ns = current_user_ns(); ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

void asicmon_owner_init_current(struct asicmon_owner *owner)
{
	owner->uid = charged_uid();
	/* The attempt fails only if the task has been moved meanwhile. */
	rcu_read_lock();
	do {
		owner->cgroup = task_dfl_cgroup(current);
	} while (!cgroup_tryget(owner->cgroup));
	rcu_read_unlock();
}

static int name_cgroup(struct asicmon_owner *owner, u64 id)
{
	struct cgroup *cgroup;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	cgroup = cgroup_get_from_id(id);
	if (IS_ERR_OR_NULL(cgroup))
		return -ESRCH;
	cgroup_put(owner->cgroup);
	owner->cgroup = cgroup;
	return 0;
}

/* Call asicmon_owner_fini() whatever this returns. */
int asicmon_owner_init(struct asicmon_owner *owner, const struct asicmon_lease_acquire *args)
{
	asicmon_owner_init_current(owner);
	if (args->flags & ASICMON_LEASE_FOR_USER) {
		if (!capable(CAP_SYS_ADMIN))
			return -EPERM;
		owner->uid = make_kuid(current_user_ns(), args->uid);
		if (!uid_valid(owner->uid))
			return -EINVAL;
	}
	if (args->cgroup_id && args->cgroup_id != cgroup_id(owner->cgroup))
		return name_cgroup(owner, args->cgroup_id);
	return 0;
}

void asicmon_owner_fini(struct asicmon_owner *owner)
{
	if (owner->cgroup)
		cgroup_put(owner->cgroup);
	owner->cgroup = NULL;
}

/* True if the owner is in or below the cgroup with that id. */
bool asicmon_owner_is_in(const struct asicmon_owner *owner, u64 id)
{
	for (struct cgroup *cgroup = owner->cgroup; cgroup; cgroup = cgroup_parent(cgroup))
		if (cgroup_id(cgroup) == id)
			return true;
	return false;
}

/* Containers often share a uid, so the cgroup must match too. */
bool asicmon_owner_is_current(const struct asicmon_owner *owner)
{
	struct asicmon_owner caller;
	bool same;

	asicmon_owner_init_current(&caller);
	same = uid_eq(caller.uid, owner->uid) &&
	       asicmon_owner_is_in(&caller, cgroup_id(owner->cgroup));
	asicmon_owner_fini(&caller);
	return same;
}
