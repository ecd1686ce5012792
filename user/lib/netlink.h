/* SPDX-License-Identifier: MIT */
/* What requests and events have in common. */
#ifndef LIB_NETLINK_H
#define LIB_NETLINK_H

#include <linux/asicmon_netlink.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

/* Returns the family's id, or -ENOENT while the module is not loaded. */
int netlink_connect(struct nl_sock **socket);
/* Attributes that this library knows are checked; newer ones are skipped. */
int netlink_parse(struct nl_msg *message, struct nlattr *attributes[ASICMON_A_MAX + 1]);
int netlink_errno(int libnl_error);

#endif
