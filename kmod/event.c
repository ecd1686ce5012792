// SPDX-License-Identifier: GPL-2.0-only
/* Numbered multicast events. */
#include <linux/random.h>
#include <linux/rtnetlink.h>
#include <net/genetlink.h>
#include <net/net_namespace.h>

#include "device.h"
#include "event.h"
#include "message.h"
#include "netlink.h"

/* Makes events leave in the order of their numbers. */
static DEFINE_MUTEX(event_lock);
static atomic64_t last_event;
static u64 epoch __ro_after_init;

void __init asicmon_event_init(void)
{
	epoch = get_random_u64() ?: 1;
}

u64 asicmon_event_epoch(void)
{
	return epoch;
}

u64 asicmon_event_last(void)
{
	return atomic64_read(&last_event);
}

struct event {
	u8 command;
	u64 number;
	struct asicmon_device *adev;
	const struct asicmon_lease *lease;
};

static bool put_body(struct sk_buff *skb, const struct event *event)
{
	switch (event->command) {
	case ASICMON_CMD_LEASE_CHANGE_NTF:
		return asicmon_message_put_lease_change(skb, event->lease);
	case ASICMON_CMD_PCIE_ERROR_NTF:
		return asicmon_message_put_pcie_errors(skb, event->adev, event->number);
	case ASICMON_CMD_FAULT_NTF:
		return asicmon_message_put_faults(skb, event->adev, event->number);
	default:
		return asicmon_message_put_device(skb, event->adev, event->number);
	}
}

/* An event that cannot be sent shows as a gap in the numbers. */
static void send_to(struct net *net, unsigned int group, const struct event *event)
{
	struct sk_buff *skb = genlmsg_new(ASICMON_MESSAGE_SIZE, GFP_KERNEL);
	void *header;

	if (!skb)
		return;
	header = genlmsg_put(skb, 0, 0, &asicmon_family, 0, event->command);
	if (WARN_ON_ONCE(!header || !put_body(skb, event))) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_multicast_netns(&asicmon_family, net, skb, 0, group, GFP_KERNEL);
}

/*
 * These events say nothing that a dump does not, so every network namespace
 * hears them. One that names a user or a process must not be sent this way.
 */
static void send_everywhere(unsigned int group, const struct event *event)
{
	struct net *net;

	down_read(&net_rwsem);
	for_each_net(net)
		if (genl_has_listeners(&asicmon_family, net, group))
			send_to(net, group, event);
	up_read(&net_rwsem);
}

void asicmon_event_send(struct asicmon_device *adev, u8 command)
{
	struct event event = { .command = command, .adev = adev };

	mutex_lock(&event_lock);
	event.number = atomic64_inc_return(&last_event);
	send_everywhere(ASICMON_GROUP_EVENTS, &event);
	mutex_unlock(&event_lock);
}

/* The ledger's lock keeps these in order. */
void asicmon_event_send_lease(const struct asicmon_lease *lease)
{
	struct event event = { .command = ASICMON_CMD_LEASE_CHANGE_NTF, .lease = lease };

	send_everywhere(ASICMON_GROUP_LEASES, &event);
}
