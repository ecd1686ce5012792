// SPDX-License-Identifier: GPL-2.0-only
/* The family's requests about leases. */
#include <linux/asicmon_netlink.h>
#include <linux/ktime.h>
#include <linux/pid_namespace.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "lease.h"
#include "ledger.h"
#include "message.h"
#include "netlink.h"
#include "record.h"

struct cursor {
	/* As of the request, whoever reads the answer. It holds the pid namespace. */
	struct asicmon_viewer viewer;
	u64 last_id;
};

static struct asicmon_viewer viewer_of(struct sk_buff *request)
{
	return (struct asicmon_viewer) {
		.pid_ns = task_active_pid_ns(current),
		.user_ns = sk_user_ns(NETLINK_CB(request).sk),
		.sees_all = asicmon_netlink_capable(request, CAP_SYS_ADMIN),
	};
}

static int put_lease(struct sk_buff *skb, u32 portid, u32 sequence, int flags,
		     const struct asicmon_lease *lease, const struct asicmon_viewer *viewer)
{
	struct asicmon_lease_get info;
	void *header;

	header = genlmsg_put(skb, portid, sequence, &asicmon_family, flags, ASICMON_CMD_LEASE_GET);
	if (!header)
		return -EMSGSIZE;
	asicmon_record_describe(lease, viewer, ktime_get_ns(), &info);
	if (!asicmon_message_put_lease(skb, &info)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

int asicmon_netlink_get_lease(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *id = info->attrs[ASICMON_A_LEASE_ID];
	struct asicmon_viewer viewer = viewer_of(request);
	struct asicmon_lease *lease;
	struct sk_buff *reply;
	int err = -ENOENT;

	if (!id) {
		NL_SET_ERR_MSG(info->extack, "name a lease, or ask for a dump");
		return -EINVAL;
	}
	reply = genlmsg_new(ASICMON_MESSAGE_SIZE + ASICMON_CGROUP_SIZE, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;

	asicmon_ledger_lock();
	lease = asicmon_ledger_find(nla_get_u64(id));
	if (lease)
		err = put_lease(reply, info->snd_portid, info->snd_seq, 0, lease, &viewer);
	else
		NL_SET_ERR_MSG_ATTR(info->extack, id, "no such lease");
	asicmon_ledger_unlock();
	if (err) {
		nlmsg_free(reply);
		return err;
	}
	return genlmsg_reply(reply, info);
}

int asicmon_netlink_start_leases(struct netlink_callback *cb)
{
	struct cursor *cursor = (struct cursor *)cb->ctx;

	BUILD_BUG_ON(sizeof(*cursor) > sizeof(cb->ctx));
	if (nlmsg_find_attr(cb->nlh, GENL_HDRLEN, ASICMON_A_LEASE_ID)) {
		NL_SET_ERR_MSG(cb->extack, "a dump of leases takes no attribute");
		return -EINVAL;
	}
	*cursor = (struct cursor) { .viewer = viewer_of(cb->skb) };
	get_pid_ns(cursor->viewer.pid_ns);
	return 0;
}

/* Ids only grow, so a lease that lasts through the dump is in it once, whatever else changes. */
int asicmon_netlink_dump_leases(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct cursor *cursor = (struct cursor *)cb->ctx;
	struct asicmon_lease *lease;
	int err = 0;

	asicmon_ledger_lock();
	while (!err && (lease = asicmon_ledger_next(cursor->last_id))) {
		err = put_lease(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, NLM_F_MULTI,
				lease, &cursor->viewer);
		if (!err)
			cursor->last_id = lease->id;
	}
	asicmon_ledger_unlock();
	return err && skb->len ? skb->len : err;
}

int asicmon_netlink_finish_leases(struct netlink_callback *cb)
{
	put_pid_ns(((struct cursor *)cb->ctx)->viewer.pid_ns);
	return 0;
}
