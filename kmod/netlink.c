// SPDX-License-Identifier: GPL-2.0-only
/* The requests of the generic netlink family. A get is a dump that matches one object. */
#include <linux/module.h>
#include <net/genetlink.h>

#include "device.h"
#include "event.h"
#include "message.h"
#include "metric.h"
#include "netlink.h"

#define DEVICE_POLICY								\
	[ASICMON_A_HANDLE] = { .type = NLA_U64 },				\
	[ASICMON_A_ID] = { .type = NLA_NUL_STRING, .len = ASICMON_ID_SIZE - 1 }

static const struct nla_policy device_policy[] = {
	DEVICE_POLICY,
};

static const struct nla_policy tile_policy[] = {
	DEVICE_POLICY,
	[ASICMON_A_TILE] = { .type = NLA_U32 },
};

static const struct nla_policy metric_policy[] = {
	DEVICE_POLICY,
	[ASICMON_A_TILE] = { .type = NLA_U32 },
	[ASICMON_A_NAME] = { .type = NLA_NUL_STRING, .len = ASICMON_NAME_SIZE - 1 },
};

static const struct nla_policy lease_policy[] = {
	[ASICMON_A_LEASE_ID] = { .type = NLA_U64 },
};

/* What a request asks for, and how far the answer has come. */
struct query {
	u64 handle;
	/* Its name points into the request, which outlives the dump. */
	struct asicmon_metric_walk walk;
	u8 command;
	bool one_device;
	bool one_row;
};

/* Where the answer goes. */
struct reply {
	struct sk_buff *skb;
	const struct nlmsghdr *request;
	u32 portid;
	/* NULL for a get. */
	struct netlink_callback *dump;
};

static int parse_device(struct query *query, const struct nlattr *handle, const struct nlattr *id,
			struct netlink_ext_ack *extack)
{
	struct asicmon_device *adev;
	int err = 0;

	query->one_device = true;
	query->handle = id ? asicmon_device_handle_of(nla_data(id)) : nla_get_u64(handle);
	if (handle && nla_get_u64(handle) != query->handle) {
		NL_SET_ERR_MSG_ATTR(extack, id, "no device has both this handle and this id");
		return -ENODEV;
	}
	adev = asicmon_device_acquire(query->handle);
	if (!adev) {
		NL_SET_ERR_MSG_ATTR(extack, id ?: handle, "no such device");
		return -ENODEV;
	}
	if (query->one_row && query->walk.tile >= adev->tile_count) {
		NL_SET_ERR_MSG(extack, "the device has no such tile");
		err = -ENOENT;
	}
	asicmon_device_release(adev);
	return err;
}

/* Lacking it is ordinary here, and should not fill a security module's log. */
bool asicmon_netlink_capable(const struct sk_buff *request, int capability)
{
	return ns_capable_noaudit(&init_user_ns, capability) &&
	       netlink_capable(request, capability);
}

static void rewind_rows(struct query *query)
{
	if (query->one_row)
		return;
	query->walk.tile = query->command == ASICMON_CMD_TILE_GET ? 0 : ASICMON_WHOLE_DEVICE;
}

/* The command's policy has passed, so each attribute that is present is sound. */
static int parse(struct query *query, const struct sk_buff *skb, const struct nlmsghdr *request,
		 struct netlink_ext_ack *extack)
{
	const struct nlattr *handle = nlmsg_find_attr(request, GENL_HDRLEN, ASICMON_A_HANDLE);
	const struct nlattr *id = nlmsg_find_attr(request, GENL_HDRLEN, ASICMON_A_ID);
	const struct nlattr *tile = nlmsg_find_attr(request, GENL_HDRLEN, ASICMON_A_TILE);
	const struct nlattr *name = nlmsg_find_attr(request, GENL_HDRLEN, ASICMON_A_NAME);
	const struct genlmsghdr *header = nlmsg_data(request);

	*query = (struct query) { .command = header->cmd, .one_row = tile };
	if (tile)
		query->walk.tile = min_t(u32, nla_get_u32(tile), ASICMON_MAX_TILES);
	if (name)
		query->walk.name = nla_data(name);
	if (query->command == ASICMON_CMD_METRIC_GET)
		query->walk.privileged = asicmon_netlink_capable(skb, CAP_PERFMON) ||
					 asicmon_netlink_capable(skb, CAP_SYS_ADMIN);
	rewind_rows(query);
	return handle || id ? parse_device(query, handle, id, extack) : 0;
}

static bool put_body(struct sk_buff *skb, const struct query *query, struct asicmon_device *adev,
		     const struct asicmon_metric *metric)
{
	switch (query->command) {
	case ASICMON_CMD_DEVICE_GET:
		return asicmon_message_put_device(skb, adev, asicmon_event_last());
	case ASICMON_CMD_TILE_GET:
		return asicmon_message_put_tile(skb, adev, query->walk.tile);
	default:
		return asicmon_message_put_metric(skb, adev, query->walk.tile, metric);
	}
}

static int put_object(const struct reply *reply, const struct query *query,
		      struct asicmon_device *adev, const struct asicmon_metric *metric)
{
	void *header = genlmsg_put(reply->skb, reply->portid, reply->request->nlmsg_seq,
				   &asicmon_family, reply->dump ? NLM_F_MULTI : 0, query->command);

	if (!header)
		return -EMSGSIZE;
	if (!put_body(reply->skb, query, adev, metric)) {
		genlmsg_cancel(reply->skb, header);
		return -EMSGSIZE;
	}
	if (reply->dump)
		genl_dump_check_consistent(reply->dump, header);
	genlmsg_end(reply->skb, header);
	return 0;
}

static int put_row(const struct reply *reply, struct query *query, struct asicmon_device *adev)
{
	struct asicmon_metric metric;

	if (query->command == ASICMON_CMD_TILE_GET)
		return put_object(reply, query, adev, NULL);

	for (; asicmon_metric_find(adev, &query->walk, &metric); query->walk.position++)
		if (put_object(reply, query, adev, &metric))
			return -EMSGSIZE;
	query->walk.position = 0;
	return 0;
}

/* After -EMSGSIZE, another call with the same query carries on. */
static int put_matches(const struct reply *reply, struct query *query, struct asicmon_device *adev)
{
	if (query->command == ASICMON_CMD_DEVICE_GET)
		return put_object(reply, query, adev, NULL);

	for (; query->walk.tile < (int)adev->tile_count; query->walk.tile++) {
		int err = put_row(reply, query, adev);

		if (err || query->one_row)
			return err;
	}
	return 0;
}

static int put_one_device(const struct reply *reply, struct query *query,
			  struct netlink_ext_ack *extack)
{
	struct asicmon_device *adev = asicmon_device_acquire(query->handle);
	int err;

	if (!adev) {
		NL_SET_ERR_MSG(extack, "the device was removed");
		return -ENODEV;
	}
	if (reply->dump)
		reply->dump->seq = adev->kernel->header->agent_generation + 1 ?: 1;
	err = put_matches(reply, query, adev);
	asicmon_device_release(adev);
	return err;
}

static int put_all_devices(const struct reply *reply, struct query *query)
{
	struct asicmon_device *adev;
	u64 handle = query->handle;

	reply->dump->seq = asicmon_device_generation() ?: 1;
	for (; (adev = asicmon_device_acquire_next(&handle)); handle++) {
		int err;

		if (handle != query->handle) {
			query->handle = handle;
			query->walk.position = 0;
			rewind_rows(query);
		}
		err = put_matches(reply, query, adev);
		asicmon_device_release(adev);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

static int check_get(const struct query *query, struct netlink_ext_ack *extack)
{
	if (!query->one_device)
		NL_SET_ERR_MSG(extack, "name a device by handle or id, or ask for a dump");
	else if (query->command == ASICMON_CMD_TILE_GET && !query->one_row)
		NL_SET_ERR_MSG(extack, "name a tile, or ask for a dump");
	else if (query->command == ASICMON_CMD_METRIC_GET && !query->walk.name)
		NL_SET_ERR_MSG(extack, "name a metric, or ask for a dump");
	else
		return 0;
	return -EINVAL;
}

static int get(struct sk_buff *skb, struct genl_info *info)
{
	struct reply reply = { .request = info->nlhdr, .portid = info->snd_portid };
	struct query query;
	int err;

	err = parse(&query, skb, info->nlhdr, info->extack) ?: check_get(&query, info->extack);
	if (err)
		return err;
	query.one_row = true;

	reply.skb = genlmsg_new(ASICMON_MESSAGE_SIZE, GFP_KERNEL);
	if (!reply.skb)
		return -ENOMEM;
	err = put_one_device(&reply, &query, info->extack);
	if (!err && !reply.skb->len) {
		NL_SET_ERR_MSG(info->extack, "no such metric");
		err = -ENOENT;
	}
	if (err) {
		nlmsg_free(reply.skb);
		return err;
	}
	return genlmsg_reply(reply.skb, info);
}

static int start_dump(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct query) > sizeof(cb->ctx));
	return parse((struct query *)cb->ctx, cb->skb, cb->nlh, cb->extack);
}

static int dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct query *query = (struct query *)cb->ctx;
	struct reply reply = {
		.skb = skb,
		.request = cb->nlh,
		.portid = NETLINK_CB(cb->skb).portid,
		.dump = cb,
	};
	int err = query->one_device ? put_one_device(&reply, query, cb->extack) :
				      put_all_devices(&reply, query);

	/* Older kernels take -EMSGSIZE for a failure. */
	return err == -EMSGSIZE && skb->len ? skb->len : err;
}

#define GET_OP(command, object) {			\
	.cmd = command,					\
	.doit = get,					\
	.start = start_dump,				\
	.dumpit = dump,					\
	.policy = object##_policy,			\
	.maxattr = ARRAY_SIZE(object##_policy) - 1,	\
}

static const struct genl_ops ops[] = {
	GET_OP(ASICMON_CMD_DEVICE_GET, device),
	GET_OP(ASICMON_CMD_TILE_GET, tile),
	GET_OP(ASICMON_CMD_METRIC_GET, metric),
	{
		.cmd = ASICMON_CMD_LEASE_GET,
		.doit = asicmon_netlink_get_lease,
		.start = asicmon_netlink_start_leases,
		.dumpit = asicmon_netlink_dump_leases,
		.done = asicmon_netlink_finish_leases,
		.policy = lease_policy,
		.maxattr = ARRAY_SIZE(lease_policy) - 1,
	},
};

static const struct genl_multicast_group groups[] = {
	[ASICMON_GROUP_EVENTS] = { .name = ASICMON_MCGRP_EVENTS },
	[ASICMON_GROUP_LEASES] = { .name = ASICMON_MCGRP_LEASES },
};

struct genl_family asicmon_family __ro_after_init = {
	.name = ASICMON_FAMILY_NAME,
	.version = ASICMON_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int __init asicmon_netlink_init(void)
{
	return genl_register_family(&asicmon_family);
}

void asicmon_netlink_exit(void)
{
	genl_unregister_family(&asicmon_family);
}
