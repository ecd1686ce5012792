// SPDX-License-Identifier: MIT
/* Questions about the store. A child answers each, since the agent holds no keys. */
#include <signal.h>
#include <stdlib.h>

#include "atrace/collect/protocol.h"
#include "collect.h"
#include "common/parse.h"
#include "lib/clock.h"

#define MAX_QUERIES 32
#define MAX_QUERIES_PER_USER 8
#define LONGEST_QUERY_NS (300 * NSEC_PER_SEC)

struct query {
	LIST_ENTRY(query) link;
	uid_t asker;
	struct api_request *request; /* until it is answered */
	struct child child;
	struct loop_source *timer;
};

static void hear(void *context, json_t *message)
{
	json_t *answer = json_object_get(message, "answer");
	struct query *query = context;

	if (query->request && answer)
		api_reply(query->request, API_OK, json_incref(answer));
	else if (query->request)
		api_refuse(query->request, json_member_integer(message, "code"), "%s",
			   json_member_text(message, "refusal"));
	query->request = NULL;
}

static void destroy(void *context)
{
	struct query *query = context;

	if (query->request)
		api_refuse(query->request, API_UNAVAILABLE, "the store gave no answer");
	LIST_REMOVE(query, link);
	child_abandon(&query->child);
	loop_remove(query->timer);
	free(query);
}

static void time_out(void *context)
{
	struct query *query = context;

	kill(query->child.pid, SIGKILL);
}

static bool has_room(const struct collector *collector, struct api_request *request)
{
	const struct query *query;
	int all = 0, own = 0;

	LIST_FOREACH(query, &collector->queries, link) {
		all++;
		own += query->asker == api_peer(request)->uid;
	}
	if (own < MAX_QUERIES_PER_USER && (all < MAX_QUERIES || api_from_administrator(request)))
		return true;
	api_refuse(request, API_UNAVAILABLE, "too many are waiting for the store; try again later");
	return false;
}

static void ask(struct collector *collector, struct api_request *request, const char *task,
		const char *id, int64_t limit)
{
	struct query *query;
	json_t *order;

	if (!collect_admits(collector, request) || (id && !collect_check_id(request, id)) ||
	    !has_room(collector, request))
		return;
	query = calloc(1, sizeof(*query));
	if (!query) {
		api_reply(request, API_FAILED, NULL);
		return;
	}
	*query = (struct query){
		.asker = api_peer(request)->uid,
		.request = request,
		.child = { .heard = hear, .ended = destroy, .context = query },
		.timer = loop_add(collector->agent->loop, -1, time_out, query),
	};
	LIST_INSERT_HEAD(&collector->queries, query, link);
	api_defer(request);
	order = query->timer ? collect_make_order(collector, task, request) : NULL;
	json_object_set_new(order, "id", json_string(id ?: ""));
	json_object_set_new(order, "limit", json_integer(limit));
	if (child_start(&query->child, collector->agent->loop, UPLOAD_PROGRAM, order))
		destroy(query);
	else
		loop_set_deadline(query->timer, monotonic_ns() + LONGEST_QUERY_NS);
}

static void list(struct api_request *request, void *collector)
{
	int64_t limit;

	if (parse_integer(api_query(request, "limit") ?: "0", 0, INT32_MAX, &limit))
		api_refuse(request, API_BAD_REQUEST, "limit takes a whole number");
	else
		ask(collector, request, "list", NULL, limit);
}

static void show(struct api_request *request, void *collector)
{
	ask(collector, request, "open", api_argument(request, 0), 0);
}

static void finish(struct api_request *request, void *collector)
{
	ask(collector, request, "finish", api_argument(request, 0), 0);
}

int queries_add_routes(struct collector *collector)
{
	static const struct api_route routes[] = {
		{ "GET", "/v1/collections", list },
		{ "GET", "/v1/collections/*", show },
		{ "PUT", "/v1/collections/*", finish },
		{ 0 },
	};

	return api_add_user_routes(collector->agent->api, routes, collector);
}

void queries_stop(struct collector *collector)
{
	for (struct query *query = LIST_FIRST(&collector->queries), *next; query; query = next) {
		next = LIST_NEXT(query, link);
		destroy(query);
	}
}
