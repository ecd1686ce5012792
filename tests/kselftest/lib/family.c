// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <poll.h>
#include <string.h>

#include "family.h"
#include "guest.h"

#define DATAGRAM_SIZE 32768

struct nl_sock *family_connect(void)
{
	struct nl_sock *socket = nl_socket_alloc();

	require(socket && !genl_connect(socket), "genl_connect");
	return socket;
}

/* The number changes when the module is reloaded, so it is never kept. */
static int family_number(void)
{
	struct nl_sock *socket = family_connect();
	int number = genl_ctrl_resolve(socket, ASICMON_FAMILY_NAME);

	require(number > 0 || number == -NLE_OBJ_NOTFOUND, "genl_ctrl_resolve");
	nl_socket_free(socket);
	/* Without the module, requests go to a number that is not in use and get ENOENT. */
	return number > 0 ? number : GENL_MAX_ID;
}

struct nl_msg *family_request(int command, int flags, const char *id, int tile, const char *name)
{
	struct nl_msg *request = nlmsg_alloc();

	require(request && genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family_number(), 0,
				       flags, command, ASICMON_FAMILY_VERSION), "genlmsg_put");
	if (id)
		nla_put_string(request, ASICMON_A_ID, id);
	if (tile != NO_TILE)
		nla_put_u32(request, ASICMON_A_TILE, tile);
	if (name)
		nla_put_string(request, ASICMON_A_NAME, name);
	return request;
}

static int64_t read_number(const struct nlattr *attribute)
{
	switch (nla_len(attribute)) {
	case sizeof(uint16_t):
		return nla_get_u16(attribute);
	case sizeof(int32_t):
		return nla_get_s32(attribute);
	case sizeof(int64_t):
		return nla_get_s64(attribute);
	default:
		return 0;
	}
}

static void read_string(char *to, size_t size, const struct nlattr *attribute)
{
	if (attribute)
		nla_strlcpy(to, attribute, size);
}

static struct object parse_object(struct nlmsghdr *header)
{
	struct object object = { .command = genlmsg_hdr(header)->cmd };
	struct nlattr *found[ASICMON_A_MAX + 1];

	require(!genlmsg_parse(header, 0, found, ASICMON_A_MAX, NULL), "genlmsg_parse");
	for (int type = 0; type <= ASICMON_A_MAX; type++) {
		if (found[type]) {
			object.present |= 1ULL << type;
			object.numbers[type] = read_number(found[type]);
		}
	}
	read_string(object.id, sizeof(object.id), found[ASICMON_A_ID]);
	read_string(object.name, sizeof(object.name), found[ASICMON_A_NAME]);
	read_string(object.unit, sizeof(object.unit), found[ASICMON_A_UNIT]);
	read_string(object.bus, sizeof(object.bus), found[ASICMON_A_BUS]);
	read_string(object.driver, sizeof(object.driver), found[ASICMON_A_DRIVER]);
	read_string(object.uuid, sizeof(object.uuid), found[ASICMON_A_UUID]);
	read_string(object.pcie_switch, sizeof(object.pcie_switch), found[ASICMON_A_PCIE_SWITCH]);
	return object;
}

/* Returns false after the last message of an answer. */
static bool take_message(struct nlmsghdr *header, struct answer *answer)
{
	struct object object;

	answer->interrupted |= !!(header->nlmsg_flags & NLM_F_DUMP_INTR);
	if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE) {
		int skip = header->nlmsg_type == NLMSG_DONE ? sizeof(int) : sizeof(struct nlmsgerr);

		answer->error = *(int *)nlmsg_data(header);
		read_string(answer->message, sizeof(answer->message),
			    nlmsg_find_attr(header, skip, NLMSGERR_ATTR_MSG));
		return false;
	}

	object = parse_object(header);
	if (!answer->count++)
		answer->first = object;
	if (answer->visit)
		answer->visit(&object, answer->context);
	return true;
}

int family_exchange_on(struct nl_sock *socket, struct nl_msg *request, struct answer *answer)
{
	int fd = nl_socket_get_fd(socket);
	uint64_t datagram[DATAGRAM_SIZE / sizeof(uint64_t)];
	bool more = true;

	if (nl_send_auto(socket, request) < 0)
		answer->error = -errno;
	nlmsg_free(request);

	while (more && !answer->error) {
		int length = (int)recv(fd, datagram, sizeof(datagram), 0);
		struct nlmsghdr *header = (struct nlmsghdr *)datagram;

		if (length < 0)
			answer->error = -errno;
		answer->datagrams++;
		for (; more && nlmsg_ok(header, length); header = nlmsg_next(header, &length))
			more = take_message(header, answer);
	}
	return answer->error;
}

void family_exchange(struct nl_msg *request, struct answer *answer)
{
	struct nl_sock *socket = family_connect();
	int fd = nl_socket_get_fd(socket), on = 1;

	setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	family_exchange_on(socket, request, answer);
	nl_socket_free(socket);
}

struct answer family_ask(int command, int flags, const char *id, int tile, const char *name)
{
	struct answer answer = {};

	family_exchange(family_request(command, flags, id, tile, name), &answer);
	return answer;
}

struct object get_device(const char *id)
{
	return family_ask(ASICMON_CMD_DEVICE_GET, 0, id, NO_TILE, NULL).first;
}

struct object get_metric(const char *id, int tile, const char *name)
{
	return family_ask(ASICMON_CMD_METRIC_GET, 0, id, tile, name).first;
}

int64_t get_value(const char *id, int tile, const char *name)
{
	struct object metric = get_metric(id, tile, name);

	return HAS(metric, VALUE) ? NUMBER(metric, VALUE) : -1;
}

int get_status(const char *id, int tile, const char *name)
{
	struct object metric = get_metric(id, tile, name);

	return (int)NUMBER(metric, STATUS);
}

uint64_t get_handle(const char *id)
{
	struct object device = get_device(id);

	return NUMBER(device, HANDLE);
}

struct nl_sock *group_open(const char *name)
{
	struct nl_sock *events = family_connect();
	int group = genl_ctrl_resolve_grp(events, ASICMON_FAMILY_NAME, name);

	require(group > 0 && !nl_socket_add_membership(events, group), "joining the group");
	return events;
}

struct nl_sock *events_open(void)
{
	return group_open(ASICMON_MCGRP_EVENTS);
}

int events_poll(struct nl_sock *events, int timeout_ms, struct object *event)
{
	struct pollfd ready = { .fd = nl_socket_get_fd(events), .events = POLLIN };
	uint64_t datagram[512];

	if (poll(&ready, 1, timeout_ms) != 1)
		return 0;
	if (recv(ready.fd, datagram, sizeof(datagram), 0) < 0)
		return -errno;
	*event = parse_object((struct nlmsghdr *)datagram);
	return 1;
}

struct object events_next(struct nl_sock *events)
{
	struct object event = {};

	require(events_poll(events, PATIENCE_MS, &event) == 1, "waiting for an event");
	return event;
}
