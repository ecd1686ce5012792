// SPDX-License-Identifier: GPL-2.0-only
/* The one way in for every ioctl. An open file grants nothing: each call checks its caller. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "agent.h"
#include "bus.h"
#include "child.h"
#include "gate.h"
#include "health.h"
#include "holder.h"
#include "ioctl.h"
#include "ledger.h"
#include "quota.h"
#include "record.h"

union ioctl_args {
	struct asicmon_section_find find;
	struct asicmon_device_adopt adopt;
	struct asicmon_section_create create;
	struct asicmon_section_publish publish;
	struct asicmon_device_identify identify;
	struct asicmon_lease_acquire acquire;
	struct asicmon_lease_ref ref;
	struct asicmon_lease_get get;
	struct asicmon_ledger_get ledger;
	struct asicmon_ledger_ack ack;
	struct asicmon_quota quota;
	struct asicmon_gate_set gate;
	struct asicmon_gate_answer answer;
	struct asicmon_device_verdict verdict;
	struct asicmon_device_service service;
	struct asicmon_device_child child;
};

enum {
	ON_DEVICE = BIT(0),
	ON_LEASE = BIT(1),
	NEEDS_ADMIN = BIT(2),
	REPLIES = BIT(3),
	REPLIES_ON_FAILURE = BIT(4),
	ADMIN = ON_DEVICE | NEEDS_ADMIN,
};

struct ioctl_op {
	u16 size;
	/* The size in the first release that had the ioctl. */
	u16 min_size;
	u16 traits;
};

#define FIRST_IOCTL ASICMON_SECTION_FIND
#define OP(command, type, last, _traits)				\
	[ASICMON_##command - FIRST_IOCTL] = {				\
		.size = sizeof(struct asicmon_##type),			\
		.min_size = offsetofend(struct asicmon_##type, last),	\
		.traits = _traits,					\
	}

static const struct ioctl_op ioctl_ops[] = {
	OP(SECTION_FIND, section_find, out_length, ON_DEVICE | REPLIES),
	OP(DEVICE_ADOPT, device_adopt, out_handle, ADMIN | REPLIES),
	OP(SECTION_CREATE, section_create, tile_metric_count, ADMIN),
	OP(SECTION_PUBLISH, section_publish, records, ADMIN),
	OP(DEVICE_IDENTIFY, device_identify, uuid, ADMIN),
	OP(LEASE_ACQUIRE, lease_acquire, out_available, ON_DEVICE | REPLIES_ON_FAILURE),
	OP(LEASE_OPEN, lease_ref, id, ON_DEVICE),
	OP(LEASE_REVOKE, lease_ref, id, ADMIN),
	OP(LEASE_RELEASE, lease_ref, id, ON_LEASE),
	OP(LEASE_GET, lease_get, out_cgroup, ON_DEVICE | ON_LEASE | REPLIES),
	OP(LEDGER_GET, ledger_get, out_group, ON_DEVICE | REPLIES),
	OP(LEDGER_ACK, ledger_ack, sequence, ADMIN),
	OP(QUOTA_SET, quota, reserved, ADMIN),
	OP(QUOTA_GET, quota, reserved, ON_DEVICE | REPLIES),
	OP(GATE_SET, gate_set, handle, ADMIN),
	OP(GATE_ANSWER, gate_answer, refusal, ADMIN),
	OP(DEVICE_VERDICT, device_verdict, withdrawn_tiles, ADMIN),
	OP(DEVICE_RESET, device_service, reserved, ADMIN),
	OP(DEVICE_TEST, device_service, reserved, ADMIN | REPLIES),
	OP(CHILD_ADD, device_child, out_handle, ADMIN | REPLIES),
	OP(CHILD_REMOVE, device_child, out_handle, ADMIN),
};

static int dispatch(struct asicmon_client *client, unsigned int command, union ioctl_args *args)
{
	switch (command) {
	case ASICMON_SECTION_FIND:
		return asicmon_agent_find(&args->find);
	case ASICMON_DEVICE_ADOPT:
		return asicmon_bus_adopt(&args->adopt);
	case ASICMON_SECTION_CREATE:
		return asicmon_agent_create(client, &args->create);
	case ASICMON_SECTION_PUBLISH:
		return asicmon_agent_publish(client, &args->publish);
	case ASICMON_DEVICE_IDENTIFY:
		return asicmon_agent_identify(&args->identify);
	case ASICMON_LEASE_ACQUIRE:
		return asicmon_holder_acquire(&args->acquire);
	case ASICMON_LEASE_OPEN:
		return asicmon_holder_open(&args->ref);
	case ASICMON_LEASE_REVOKE:
		return asicmon_holder_revoke(&args->ref);
	case ASICMON_LEASE_RELEASE:
		return asicmon_holder_release(client, &args->ref);
	case ASICMON_LEASE_GET:
		return asicmon_record_get(client, &args->get);
	case ASICMON_LEDGER_GET:
		return asicmon_ledger_get(client, &args->ledger);
	case ASICMON_LEDGER_ACK:
		return asicmon_ledger_ack(&args->ack);
	case ASICMON_QUOTA_SET:
		return asicmon_quota_set(&args->quota);
	case ASICMON_QUOTA_GET:
		return asicmon_quota_get(&args->quota);
	case ASICMON_GATE_SET:
		return asicmon_gate_set(client, &args->gate);
	case ASICMON_GATE_ANSWER:
		return asicmon_gate_answer(&args->answer);
	case ASICMON_DEVICE_VERDICT:
		return asicmon_health_judge(client, &args->verdict);
	case ASICMON_DEVICE_RESET:
		return asicmon_health_reset(&args->service);
	case ASICMON_DEVICE_TEST:
		return asicmon_health_test(&args->service);
	case ASICMON_CHILD_ADD:
		return asicmon_child_add(&args->child);
	case ASICMON_CHILD_REMOVE:
		return asicmon_child_remove(&args->child);
	default:
		return -ENOTTY;
	}
}

long asicmon_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct asicmon_client *client = file->private_data;
	unsigned int index = command - FIRST_IOCTL;
	void __user *user = (void __user *)address;
	const struct ioctl_op *op;
	union ioctl_args args;
	u32 size;
	int ret;

	if (index >= ARRAY_SIZE(ioctl_ops))
		return -ENOTTY;
	op = &ioctl_ops[array_index_nospec(index, ARRAY_SIZE(ioctl_ops))];
	if (!(op->traits & (client->lease ? ON_LEASE : ON_DEVICE)))
		return -ENOTTY;
	if (op->traits & NEEDS_ADMIN && !capable(CAP_SYS_ADMIN))
		return -EPERM;

	if (get_user(size, (u32 __user *)user))
		return -EFAULT;
	if (size < op->min_size)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	ret = copy_struct_from_user(&args, op->size, user, size);
	if (ret)
		return ret;

	ret = dispatch(client, command, &args);
	if (op->traits & (ret < 0 ? REPLIES_ON_FAILURE : REPLIES) &&
	    copy_to_user(user, &args, min_t(u32, size, op->size)))
		return -EFAULT;
	return ret;
}
