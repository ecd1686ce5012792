// SPDX-License-Identifier: MIT
#include "netlink.h"

#include <errno.h>

/* Takes any one dump message whole, so that libnl need not peek first. */
#define MESSAGE_BUFFER_SIZE 32768

int netlink_errno(int libnl_error)
{
	switch (-libnl_error) {
	case NLE_NOMEM:
		return -ENOMEM;
	case NLE_OBJ_NOTFOUND:
		return -ENOENT;
	case NLE_NODEV:
		return -ENODEV;
	case NLE_PERM:
	case NLE_NOACCESS:
		return -EPERM;
	case NLE_AGAIN:
	case NLE_DUMP_INTR:
		return -EAGAIN;
	default:
		return -EIO;
	}
}

int netlink_connect(struct nl_sock **socket)
{
	struct nl_sock *created = nl_socket_alloc();
	int ret;

	if (!created)
		return -ENOMEM;
	nl_socket_set_msg_buf_size(created, MESSAGE_BUFFER_SIZE);
	ret = genl_connect(created) ?: genl_ctrl_resolve(created, ASICMON_FAMILY_NAME);
	if (ret < 0) {
		nl_socket_free(created);
		return netlink_errno(ret);
	}
	*socket = created;
	return ret;
}

int netlink_parse(struct nl_msg *message, struct nlattr *attributes[ASICMON_A_MAX + 1])
{
	static const struct nla_policy policy[ASICMON_A_MAX + 1] = {
		[ASICMON_A_HANDLE] = { .type = NLA_U64 },
		[ASICMON_A_ID] = { .type = NLA_STRING, .maxlen = ASICMON_ID_SIZE },
		[ASICMON_A_EVENT_NUMBER] = { .type = NLA_U64 },
	};

	return genlmsg_parse(nlmsg_hdr(message), 0, attributes, ASICMON_A_MAX, policy) ? -EPROTO :
											 0;
}
