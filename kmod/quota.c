// SPDX-License-Identifier: GPL-2.0-only
/* How many tiles each user and cgroup holds, and may hold. */
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "lease.h"
#include "ledger.h"
#include "quota.h"
#include "request.h"

struct account {
	u32 max_tiles;
	u32 tiles;
	u32 leases;
};

/* A user has an account while it has a quota, a lease or a tile; a cgroup while it has a quota. */
static DEFINE_XARRAY(users);
static DEFINE_XARRAY(cgroups);
static u32 default_max_tiles = ASICMON_NO_QUOTA;

static struct account *open_account(struct xarray *accounts, unsigned long id)
{
	struct account *account = xa_load(accounts, id);

	if (account)
		return account;
	account = kzalloc(sizeof(*account), GFP_KERNEL);
	if (!account)
		return NULL;
	account->max_tiles = ASICMON_NO_QUOTA;
	if (xa_insert(accounts, id, account, GFP_KERNEL)) {
		kfree(account);
		return NULL;
	}
	return account;
}

static struct account *account_of(kuid_t uid)
{
	return xa_load(&users, __kuid_val(uid));
}

/* Closes the user's account if nothing needs it. */
void asicmon_quota_forget_owner(kuid_t uid)
{
	struct account *account = account_of(uid);

	if (account && account->max_tiles == ASICMON_NO_QUOTA && !account->tiles &&
	    !account->leases)
		kfree(xa_erase(&users, __kuid_val(uid)));
}

int asicmon_quota_add_lease(struct asicmon_request *request)
{
	struct account *account = open_account(&users, __kuid_val(request->owner.uid));

	if (!account)
		return -ENOMEM;
	if (account->leases >= ASICMON_MAX_USER_LEASES &&
	    !(request->flags & ASICMON_LEASE_MAINTENANCE))
		return asicmon_request_refuse(request, ASICMON_REFUSAL_TOO_MANY_LEASES, 0);
	account->leases++;
	return 0;
}

void asicmon_quota_remove_lease(const struct asicmon_lease *lease)
{
	account_of(lease->owner.uid)->leases--;
	asicmon_quota_forget_owner(lease->owner.uid);
}

static u32 user_limit(const struct account *account)
{
	return account && account->max_tiles != ASICMON_NO_QUOTA ? account->max_tiles :
								   default_max_tiles;
}

static int check_limit(struct asicmon_request *request, enum asicmon_refusal refusal, u32 limit,
		       u32 held, u32 wanted)
{
	u32 left = limit - min(held, limit);

	if (limit == ASICMON_NO_QUOTA || wanted <= left)
		return 0;
	request->nearly_free = false;
	request->hopeless = wanted > limit;
	return asicmon_request_refuse(request, refusal, left);
}

/* Of several quotas in the way, it names one that no wait can satisfy if there is one. */
int asicmon_quota_check(struct asicmon_request *request, u32 tiles)
{
	struct account *account = account_of(request->owner.uid);
	struct cgroup *cgroup = request->owner.cgroup;
	int err;

	if (request->flags & ASICMON_LEASE_MAINTENANCE)
		return 0;
	err = check_limit(request, ASICMON_REFUSAL_USER_QUOTA, user_limit(account), account->tiles,
			  tiles);
	for (; cgroup && !request->hopeless; cgroup = cgroup_parent(cgroup)) {
		account = xa_load(&cgroups, cgroup_id(cgroup));
		if (account)
			err = check_limit(request, ASICMON_REFUSAL_CGROUP_QUOTA, account->max_tiles,
					  account->tiles, tiles) ?: err;
	}
	return err;
}

void asicmon_quota_charge(const struct asicmon_lease *lease, int tiles)
{
	asicmon_ledger_assert_held();
	if (lease->flags & ASICMON_LEASE_MAINTENANCE)
		return;
	account_of(lease->owner.uid)->tiles += tiles;
	for (struct cgroup *cgroup = lease->owner.cgroup; cgroup; cgroup = cgroup_parent(cgroup)) {
		struct account *account = xa_load(&cgroups, cgroup_id(cgroup));

		if (account)
			account->tiles += tiles;
	}
}

static kuid_t uid_from(u64 id)
{
	return id <= U32_MAX ? make_kuid(current_user_ns(), id) : INVALID_UID;
}

static int set_for_user(kuid_t uid, u32 max_tiles)
{
	struct account *account;

	if (!uid_valid(uid))
		return -EINVAL;
	account = open_account(&users, __kuid_val(uid));
	if (!account)
		return -ENOMEM;
	account->max_tiles = max_tiles;
	asicmon_quota_forget_owner(uid);
	return 0;
}

static int set_for_cgroup(u64 id, u32 max_tiles)
{
	struct asicmon_lease *lease;
	struct account *account;

	if (!id || id != (unsigned long)id)
		return -EINVAL;
	if (max_tiles == ASICMON_NO_QUOTA) {
		kfree(xa_erase(&cgroups, id));
		return 0;
	}
	account = open_account(&cgroups, id);
	if (!account)
		return -ENOMEM;

	account->max_tiles = max_tiles;
	account->tiles = 0;
	for (lease = asicmon_ledger_next(0); lease; lease = asicmon_ledger_next(lease->id))
		if (!(lease->flags & ASICMON_LEASE_MAINTENANCE) &&
		    asicmon_owner_is_in(&lease->owner, id))
			account->tiles += lease->tiles_held;
	return 0;
}

int asicmon_quota_set(const struct asicmon_quota *args)
{
	int err = 0;

	if (args->flags || args->reserved)
		return -EOPNOTSUPP;

	asicmon_ledger_lock();
	if (args->kind == ASICMON_QUOTA_DEFAULT && !args->id)
		default_max_tiles = args->max_tiles;
	else if (args->kind == ASICMON_QUOTA_USER)
		err = set_for_user(uid_from(args->id), args->max_tiles);
	else if (args->kind == ASICMON_QUOTA_CGROUP)
		err = set_for_cgroup(args->id, args->max_tiles);
	else
		err = -EINVAL;
	asicmon_ledger_stir();
	asicmon_ledger_unlock();
	return err;
}

static int fill(struct asicmon_quota *args, u32 kind, u64 id, u32 max_tiles,
		const struct account *account)
{
	args->kind = kind;
	args->id = id;
	args->max_tiles = max_tiles;
	args->out_tiles = account ? account->tiles : 0;
	return 0;
}

static int get_one(struct asicmon_quota *args)
{
	struct account *account;

	switch (args->kind) {
	case ASICMON_QUOTA_DEFAULT:
		if (args->id)
			return -EINVAL;
		if (default_max_tiles == ASICMON_NO_QUOTA)
			return -ENOENT;
		return fill(args, args->kind, 0, default_max_tiles, NULL);
	case ASICMON_QUOTA_USER:
		if (!uid_valid(uid_from(args->id)))
			return -EINVAL;
		account = account_of(uid_from(args->id));
		return fill(args, args->kind, args->id, user_limit(account), account);
	case ASICMON_QUOTA_CGROUP:
		account = xa_load(&cgroups, args->id);
		if (!account)
			return -ENOENT;
		return fill(args, args->kind, args->id, account->max_tiles, account);
	default:
		return -EINVAL;
	}
}

/* Passes over users that the caller's namespace has no name for. */
static int get_user_from(struct asicmon_quota *args, unsigned long first)
{
	struct account *account;
	unsigned long index;

	xa_for_each_start(&users, index, account, first) {
		uid_t uid = from_kuid(current_user_ns(), KUIDT_INIT(index));

		if (account->max_tiles != ASICMON_NO_QUOTA && uid != (uid_t)-1)
			return fill(args, ASICMON_QUOTA_USER, uid, account->max_tiles, account);
	}
	return -ENOENT;
}

static int get_cgroup_after(struct asicmon_quota *args, unsigned long id)
{
	struct account *account = xa_find_after(&cgroups, &id, ULONG_MAX, XA_PRESENT);

	if (!account)
		return -ENOENT;
	return fill(args, ASICMON_QUOTA_CGROUP, id, account->max_tiles, account);
}

static int get_next(struct asicmon_quota *args)
{
	unsigned long first_user = 0;

	if (args->kind > ASICMON_QUOTA_CGROUP)
		return -EINVAL;
	if (args->kind == ASICMON_QUOTA_CGROUP)
		return get_cgroup_after(args, args->id);
	if (!args->kind && default_max_tiles != ASICMON_NO_QUOTA)
		return fill(args, ASICMON_QUOTA_DEFAULT, 0, default_max_tiles, NULL);
	if (args->kind == ASICMON_QUOTA_USER) {
		if (!uid_valid(uid_from(args->id)))
			return -EINVAL;
		first_user = __kuid_val(uid_from(args->id)) + 1;
	}
	return get_user_from(args, first_user) ? get_cgroup_after(args, 0) : 0;
}

int asicmon_quota_get(struct asicmon_quota *args)
{
	int err;

	if (args->flags & ~ASICMON_GET_NEXT || args->reserved)
		return -EOPNOTSUPP;
	asicmon_ledger_lock();
	err = args->flags ? get_next(args) : get_one(args);
	asicmon_ledger_unlock();
	return err;
}

static void close_all(struct xarray *accounts)
{
	struct account *account;
	unsigned long id;

	xa_for_each(accounts, id, account)
		kfree(account);
	xa_destroy(accounts);
}

void asicmon_quota_exit(void)
{
	close_all(&users);
	close_all(&cgroups);
}
