// SPDX-License-Identifier: MIT
/* The module's multicast events. Each comes in a datagram of its own. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"
#include "netlink.h"

#define RECEIVE_BUFFER_SIZE (1024 * 1024)

struct module_events {
	struct nl_sock *socket;
	int group; /* 0 while the module is not loaded */
	uint64_t last_number;
	struct asicmon_event *event; /* where the callback puts what it finds */
	bool found;
};

/* Asks on another socket, as a reply here could be mixed up with events. */
static void join_group(struct module_events *events)
{
	struct nl_sock *asking;
	int group;

	if (events->group)
		nl_socket_drop_membership(events->socket, events->group);
	events->group = 0;
	events->last_number = 0;
	if (netlink_connect(&asking) < 0)
		return;
	group = genl_ctrl_resolve_grp(asking, ASICMON_FAMILY_NAME, ASICMON_MCGRP_EVENTS);
	nl_socket_free(asking);
	if (group > 0 && !nl_socket_add_membership(events->socket, group))
		events->group = group;
}

/* The module came or went, and so did all of its devices. */
static bool take_family_change(struct module_events *events, struct nlmsghdr *header)
{
	struct nlattr *name = nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_NAME);
	uint8_t command = genlmsg_hdr(header)->cmd;

	if ((command != CTRL_CMD_NEWMCAST_GRP && command != CTRL_CMD_DELFAMILY) || !name ||
	    nla_strcmp(name, ASICMON_FAMILY_NAME) != 0)
		return false;
	join_group(events);
	return true;
}

static enum asicmon_event_type event_type(uint8_t command)
{
	switch (command) {
	case ASICMON_CMD_DEVICE_ADD_NTF:
		return ASICMON_EVENT_ADDED;
	case ASICMON_CMD_DEVICE_DEL_NTF:
		return ASICMON_EVENT_REMOVED;
	case ASICMON_CMD_PCIE_ERROR_NTF:
		return ASICMON_EVENT_PCIE_ERROR;
	default:
		/* Whatever a newer module says about a device, reading it again is right. */
		return ASICMON_EVENT_CHANGED;
	}
}

static bool take_event(struct module_events *events, struct nl_msg *message)
{
	struct nlattr *attributes[ASICMON_A_MAX + 1];
	uint64_t previous = events->last_number;

	if (netlink_parse(message, attributes) || !attributes[ASICMON_A_EVENT_NUMBER])
		return false;
	events->last_number = nla_get_u64(attributes[ASICMON_A_EVENT_NUMBER]);
	if (previous && events->last_number != previous + 1)
		return true;
	if (!attributes[ASICMON_A_ID])
		return false;
	events->event->type = event_type(genlmsg_hdr(nlmsg_hdr(message))->cmd);
	nla_strlcpy(events->event->device_id, attributes[ASICMON_A_ID], ASICMON_ID_SIZE);
	return true;
}

static int take_message(struct nl_msg *message, void *argument)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct module_events *events = argument;

	if (nlmsg_get_src(message)->nl_pid || !genlmsg_valid_hdr(header, 0))
		return NL_SKIP;
	events->found = header->nlmsg_type == GENL_ID_CTRL ? take_family_change(events, header) :
							     take_event(events, message);
	return NL_OK;
}

int module_events_open(struct module_events **events)
{
	struct module_events *opened = calloc(1, sizeof(*opened));
	struct nl_sock *socket = opened ? nl_socket_alloc() : NULL;
	int err;

	if (!socket) {
		free(opened);
		return -ENOMEM;
	}
	opened->socket = socket;
	nl_socket_disable_seq_check(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take_message, opened);
	/* The controller's group, which announces families, has the controller's own id. */
	err = genl_connect(socket) ?: nl_socket_add_membership(socket, GENL_ID_CTRL);
	if (!err)
		err = nl_socket_set_nonblocking(socket);
	if (err) {
		module_events_close(opened);
		return netlink_errno(err);
	}
	nl_socket_set_buffer_size(socket, RECEIVE_BUFFER_SIZE, 0);
	join_group(opened);
	*events = opened;
	return 0;
}

void module_events_close(struct module_events *events)
{
	if (!events)
		return;
	nl_socket_free(events->socket);
	free(events);
}

int module_events_fd(const struct module_events *events)
{
	return nl_socket_get_fd(events->socket);
}

int module_events_next(struct module_events *events, struct asicmon_event *event)
{
	events->event = event;
	events->found = false;
	while (!events->found) {
		int err = nl_recvmsgs_default(events->socket);

		if (err == -NLE_AGAIN)
			return 0;
		/* libnl's word for ENOBUFS. A change of family may be among the losses. */
		if (err == -NLE_NOMEM) {
			join_group(events);
			return 1;
		}
		if (err < 0)
			return netlink_errno(err);
	}
	return 1;
}
