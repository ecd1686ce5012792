/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_NETLINK_H
#define ASICMON_NETLINK_H

/* Room for the attributes of any one object. */
#define ASICMON_MESSAGE_SIZE 768

enum { ASICMON_GROUP_EVENTS, ASICMON_GROUP_LEASES };

struct genl_info;
struct netlink_callback;
struct sk_buff;

extern struct genl_family asicmon_family;

int asicmon_netlink_init(void);
void asicmon_netlink_exit(void);
bool asicmon_netlink_capable(const struct sk_buff *request, int capability);

int asicmon_netlink_get_lease(struct sk_buff *request, struct genl_info *info);
int asicmon_netlink_start_leases(struct netlink_callback *cb);
int asicmon_netlink_dump_leases(struct sk_buff *skb, struct netlink_callback *cb);
int asicmon_netlink_finish_leases(struct netlink_callback *cb);

#endif
