// SPDX-License-Identifier: GPL-2.0-only
/* Checks a caller's request for a lease, and finds the devices that it names. */
#include <linux/capability.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "compat.h"
#include "device.h"
#include "request.h"

#define KNOWN_FLAGS (ASICMON_LEASE_DEVICES | ASICMON_LEASE_MAINTENANCE | ASICMON_LEASE_FORCE | \
		     ASICMON_LEASE_FOR_USER)

/* Returns the errno that goes with @refusal. */
int asicmon_request_refuse(struct asicmon_request *request, enum asicmon_refusal refusal,
			   u32 available)
{
	request->refusal = refusal;
	request->available = available;

	switch (refusal) {
	case ASICMON_REFUSAL_GROUP:
		return -EACCES;
	case ASICMON_REFUSAL_UNKNOWN_NAME:
		return -ENODEV;
	case ASICMON_REFUSAL_TOO_FEW:
		return -ENOSPC;
	case ASICMON_REFUSAL_USER_QUOTA:
	case ASICMON_REFUSAL_CGROUP_QUOTA:
	case ASICMON_REFUSAL_TOO_MANY_LEASES:
		return -EDQUOT;
	case ASICMON_REFUSAL_GATE_FAILED:
	case ASICMON_REFUSAL_START_FAILED:
		return -EIO;
	case ASICMON_REFUSAL_REVOKED:
		return -ECANCELED;
	default:
		return -EBUSY;
	}
}

static int check_args(const struct asicmon_lease_acquire *args)
{
	bool maintenance = args->flags & ASICMON_LEASE_MAINTENANCE;

	if (args->flags & ~KNOWN_FLAGS || args->reserved)
		return -EOPNOTSUPP;
	if (maintenance && !capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (maintenance ? args->count : args->flags & ASICMON_LEASE_FORCE)
		return -EINVAL;
	if ((!args->count && !args->name_count) || args->name_count > ASICMON_MAX_LEASE_TILES ||
	    args->min_level > ASICMON_LEVEL_REVOCABLE ||
	    (args->uid && !(args->flags & ASICMON_LEASE_FOR_USER)))
		return -EINVAL;
	if (!asicmon_is_printable(args->kind, sizeof(args->kind)) ||
	    !asicmon_is_printable(args->job, sizeof(args->job)))
		return -EINVAL;
	return 0;
}

static struct asicmon_choice *choice_for(struct asicmon_request *request,
					 struct asicmon_device *adev)
{
	struct asicmon_choice *choice;

	/* A device's tiles usually come together, so look from the end. */
	for (u32 i = request->choice_count; i--;)
		if (request->choices[i].adev == adev)
			return &request->choices[i];
	choice = &request->choices[request->choice_count++];
	kref_get(&adev->ref);
	choice->adev = adev;
	return choice;
}

static int add_name(struct asicmon_request *request, const struct asicmon_lease_name *name,
		    u32 index)
{
	bool whole = name->tile == ASICMON_ALL_TILES;
	struct asicmon_device *adev;

	if (name->reserved)
		return -EOPNOTSUPP;
	if (!asicmon_is_printable(name->id, sizeof(name->id)) || name->tile < ASICMON_ALL_TILES ||
	    (!whole && request->flags & ASICMON_LEASE_DEVICES))
		return -EINVAL;
	adev = asicmon_device_lookup(name->id);
	if (!adev || name->tile >= (int)adev->tile_count)
		return asicmon_request_refuse(request, ASICMON_REFUSAL_UNKNOWN_NAME, index);

	bitmap_set(choice_for(request, adev)->tiles, whole ? 0 : name->tile,
		   whole ? adev->tile_count : 1);
	return 0;
}

static int add_names(struct asicmon_request *request, const struct asicmon_lease_acquire *args)
{
	struct asicmon_lease_name *names;
	int err = 0;

	request->choices = kvcalloc(args->name_count, sizeof(*request->choices),
				    GFP_KERNEL_ACCOUNT);
	if (!request->choices)
		return -ENOMEM;
	names = vmemdup_user(u64_to_user_ptr(args->names),
			     array_size(args->name_count, sizeof(*names)));
	if (IS_ERR(names))
		return PTR_ERR(names);

	mutex_lock(&asicmon_registry_lock);
	for (u32 i = 0; !err && i < args->name_count; i++)
		err = add_name(request, &names[i], i);
	mutex_unlock(&asicmon_registry_lock);
	kvfree(names);
	return err;
}

static u32 count_named(const struct asicmon_request *request)
{
	u32 tiles = 0;

	if (request->flags & ASICMON_LEASE_DEVICES)
		return request->choice_count;
	for (u32 i = 0; i < request->choice_count; i++)
		tiles += bitmap_weight(request->choices[i].tiles, ASICMON_MAX_TILES);
	return tiles;
}

/* Call asicmon_request_fini() whatever this returns. @args must outlive the request. */
int asicmon_request_init(struct asicmon_request *request, const struct asicmon_lease_acquire *args)
{
	int err;

	*request = (struct asicmon_request) {
		.flags = args->flags,
		.count = args->count,
		.min_level = args->min_level,
		.min_free_memory = args->min_free_memory,
		.kind = args->kind,
		.job = args->job,
		.wants_all = !args->count,
		.timeout = args->timeout_ms == ASICMON_WAIT_FOREVER ? MAX_SCHEDULE_TIMEOUT :
			   msecs_to_jiffies(min_t(u32, args->timeout_ms, INT_MAX)),
	};
	err = check_args(args);
	if (err)
		return err;
	if (!asicmon_owner_may_lease())
		return asicmon_request_refuse(request, ASICMON_REFUSAL_GROUP, 0);

	err = asicmon_owner_init(&request->owner, args);
	if (!err && args->name_count)
		err = add_names(request, args);
	if (!err && request->wants_all)
		request->count = count_named(request);
	return err;
}

void asicmon_request_fini(struct asicmon_request *request)
{
	for (u32 i = 0; i < request->choice_count; i++)
		asicmon_device_put(request->choices[i].adev);
	kvfree(request->choices);
	asicmon_owner_fini(&request->owner);
}
