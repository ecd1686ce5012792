/* SPDX-License-Identifier: MIT */
/*
 * The agent's side of `atrace collect`. It knows who is asking and which PyTorch processes are
 * there, and keeps count; children do all that touches a job, a trace or the store.
 */
#ifndef AGENT_COLLECT_H
#define AGENT_COLLECT_H

#include <sys/queue.h>

#include "agent/agent.h"
#include "agent/api/api.h"
#include "child.h"
#include "kineto.h"

/* The strings are the configuration's own, and NULL if it lacks them. */
struct collect_settings {
	bool remote, kineto;
	const char *kineto_dir;
	int64_t max_duration_ms, max_size, max_spool, max_running;
	const char *location, *endpoint, *region, *keys, *authority;
	int64_t retention_ms;
};

struct collector {
	struct agent *agent;
	struct collect_settings settings;
	struct kineto kineto;
	LIST_HEAD(, capture) captures;
	LIST_HEAD(, query) queries;

	struct child chore;
	struct loop_source *timer;
	uint64_t retry_ns, retry_delay_ns, expire_ns;

	struct child automatic;
	uint64_t automatic_ns; /* when a fault last started one */
};

/* settings.c */
int collect_read_settings(struct collector *collector);
/* What every child is told; NULL if out of memory. @request may be NULL. */
json_t *collect_make_order(const struct collector *collector, const char *task,
			   const struct api_request *request);
/* Of @name in the folder that holds the spool. */
json_t *collect_path(const struct collector *collector, const char *name);

/* part.c. These two refuse the request if they return false. */
bool collect_admits(const struct collector *collector, struct api_request *request);
bool collect_check_id(struct api_request *request, const char *id);
/* The spool may hold something that nobody is working on. */
void collect_retry_soon(struct collector *collector);

/* captures.c and queries.c */
int captures_add_routes(struct collector *collector);
void captures_stop(struct collector *collector);
int queries_add_routes(struct collector *collector);
void queries_stop(struct collector *collector);

/* holders.c: each adds to the "pids" and "cgroups" of @order. */
bool holders_of_lease(const struct agent *agent, uint64_t id, json_t *order);
/* False if there is no such device. */
bool holders_of_device(const struct agent *agent, const char *name, json_t *order);

#endif
