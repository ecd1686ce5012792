/* SPDX-License-Identifier: GPL-2.0-only */
/* A client of the netlink family that can also send wrong requests. */
#ifndef KSELFTEST_FAMILY_H
#define KSELFTEST_FAMILY_H

#include <linux/asicmon_netlink.h>
#include <netlink/genl/genl.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_TILE (-1)
#define HAS(object, attribute) (!!((object).present & 1ULL << ASICMON_A_##attribute))
#define NUMBER(object, attribute) ((object).numbers[ASICMON_A_##attribute])

/* One reply or event. */
struct object {
	int command;
	uint64_t present;
	int64_t numbers[ASICMON_A_MAX + 1];
	char id[ASICMON_ID_SIZE];
	char name[ASICMON_NAME_SIZE];
	char unit[ASICMON_UNIT_SIZE];
	char bus[ASICMON_BUS_SIZE];
	char driver[ASICMON_DRIVER_SIZE];
	char uuid[ASICMON_UUID_SIZE];
	char pcie_switch[ASICMON_ID_SIZE];
};

struct answer {
	/* 0 or a negative errno. */
	int error;
	char message[128];
	bool interrupted;
	int datagrams;
	int count;
	/* The first object, or zeros. */
	struct object first;
	/* If not NULL, called for each object. */
	void (*visit)(const struct object *object, void *context);
	void *context;
};

struct nl_sock *family_connect(void);
/* NULL and NO_TILE leave an attribute out. */
struct nl_msg *family_request(int command, int flags, const char *id, int tile, const char *name);
/* Sends and frees @request on a new socket, and reads the whole answer. */
void family_exchange(struct nl_msg *request, struct answer *answer);
/* The same on the caller's socket. Gives @answer's error, which may be the socket's own. */
int family_exchange_on(struct nl_sock *socket, struct nl_msg *request, struct answer *answer);
struct answer family_ask(int command, int flags, const char *id, int tile, const char *name);

/* These give an object with nothing present if the request fails. */
struct object get_device(const char *id);
struct object get_metric(const char *id, int tile, const char *name);
/* -1 unless the metric is ok. */
int64_t get_value(const char *id, int tile, const char *name);
int get_status(const char *id, int tile, const char *name);
uint64_t get_handle(const char *id);

struct nl_sock *group_open(const char *name);
struct nl_sock *events_open(void);
/* 1 with an event, 0 if none came in time, or -ENOBUFS if some were dropped. */
int events_poll(struct nl_sock *events, int timeout_ms, struct object *event);
/* Exits if none comes. */
struct object events_next(struct nl_sock *events);

#endif
