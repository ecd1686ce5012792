// SPDX-License-Identifier: MIT
/* A capture is prepared by one request and started by another, so that all hosts start together. */
#include <stdlib.h>

#include "atrace/collect/protocol.h"
#include "collect.h"
#include "common/collection_id.h"
#include "common/log.h"
#include "lib/clock.h"

/* Below the listener's limit for an idle connection. */
#define LONGEST_WAIT_NS (10 * NSEC_PER_SEC)
#define LINGER_NS (60 * NSEC_PER_SEC)
#define MAX_ENDED_PER_USER 16
#define FURTHEST_ID_S 86400

struct capture {
	LIST_ENTRY(capture) link;
	struct collector *collector;
	char id[COLLECTION_ID_SIZE];
	uid_t owner;
	struct child child;
	json_t *status;
	struct api_request *waiter; /* for the state to change */
	int64_t asked_ns;
	struct loop_source *timer; /* ends that wait or, after the child, the capture */
};

static bool is_in(const struct capture *capture, const char *state)
{
	return !strcmp(json_member_text(capture->status, "state"), state);
}

static bool is_over(const struct capture *capture)
{
	return is_in(capture, "stored") || is_in(capture, "kept") || is_in(capture, "failed");
}

/* The two times let the caller bound this host's clock from both sides. */
static void report(const struct capture *capture, struct api_request *request, int64_t asked_ns)
{
	json_t *status = json_copy(capture->status);

	json_object_set_new(status, "asked_us", json_integer(asked_ns / 1000));
	json_object_set_new(status, "answered_us", json_integer(realtime_ns() / 1000));
	api_reply(request, API_OK, status);
}

static void release_waiter(struct capture *capture)
{
	if (capture->waiter)
		report(capture, capture->waiter, capture->asked_ns);
	capture->waiter = NULL;
}

static void hold_waiter(struct capture *capture, struct api_request *request, int64_t asked_ns)
{
	release_waiter(capture);
	api_defer(request);
	capture->waiter = request;
	capture->asked_ns = asked_ns;
}

static void destroy(struct capture *capture)
{
	LIST_REMOVE(capture, link);
	kineto_withdraw(&capture->collector->kineto, capture);
	child_abandon(&capture->child);
	loop_remove(capture->timer);
	json_decref(capture->status);
	free(capture);
}

static void time_out(void *context)
{
	struct capture *capture = context;

	release_waiter(capture);
	if (!capture->child.pid)
		destroy(capture);
}

static void end_with(struct capture *capture, const char *state, int code, const char *why)
{
	if (capture->waiter && is_in(capture, "preparing")) {
		api_refuse(capture->waiter, code, "%s", why);
		capture->waiter = NULL;
	}
	log_info("capture %s of uid %u %s: %s", capture->id, capture->owner, state, why);
	json_object_set_new(capture->status, "state", json_string(state));
	json_object_set_new(capture->status, "error", json_string(why));
	release_waiter(capture);
}

static void hear(void *context, json_t *message)
{
	struct capture *capture = context;
	struct kineto *kineto = &capture->collector->kineto;
	json_t *part;

	if ((part = json_object_get(message, "clients"))) {
		child_send(&capture->child, kineto_describe(kineto, capture, part));
	} else if ((part = json_object_get(message, "offer"))) {
		kineto_offer(kineto, capture, part);
	} else if ((part = json_object_get(message, "status"))) {
		json_object_update(capture->status, part);
		if (is_in(capture, "storing"))
			kineto_withdraw(kineto, capture);
		if (is_in(capture, "kept"))
			log_warning("capture %s is kept until it can be stored: %s", capture->id,
				    json_member_text(part, "error"));
		if (json_object_get(part, "state"))
			release_waiter(capture);
	} else {
		end_with(capture, "failed", (int)json_member_integer(message, "code"),
			 json_member_text(message, "refusal"));
	}
}

static void lose_child(void *context)
{
	struct capture *capture = context;

	if (!is_over(capture))
		end_with(capture, is_in(capture, "storing") ? "kept" : "failed", API_FAILED,
			 "the capture was killed, or ran out of time");
	kineto_withdraw(&capture->collector->kineto, capture);
	if (!is_in(capture, "stored"))
		collect_retry_soon(capture->collector);
	loop_set_deadline(capture->timer, monotonic_ns() + LINGER_NS);
}

static struct capture *find(const struct collector *collector, const struct api_request *request,
			    const char *id)
{
	struct capture *capture;

	LIST_FOREACH(capture, &collector->captures, link) {
		if (capture->owner == api_peer(request)->uid && !strcmp(capture->id, id))
			break;
	}
	return capture;
}

/* Half of the places at most go to one user, so that nobody can keep the others out. */
static bool has_room(struct collector *collector, struct api_request *request)
{
	int64_t limit = collector->settings.max_running, running = 0, own = 0, own_ended = 0;
	struct capture *capture, *next;

	for (capture = LIST_FIRST(&collector->captures); capture; capture = next) {
		bool is_own = capture->owner == api_peer(request)->uid;

		next = LIST_NEXT(capture, link);
		running += !is_over(capture);
		own += is_own && !is_over(capture);
		if (is_own && !capture->child.pid && ++own_ended >= MAX_ENDED_PER_USER)
			destroy(capture);
	}
	if (running < limit && (api_from_administrator(request) || own < (limit + 1) / 2))
		return true;
	if (limit)
		api_refuse(
			request, API_CONFLICT,
			"too many collections are running here ([collect] max_running); try again later");
	else
		api_refuse(request, API_FORBIDDEN,
			   "collecting is off on this host ([collect] max_running)");
	return false;
}

static bool may_create(struct collector *collector, struct api_request *request, const char *id)
{
	if (!collect_admits(collector, request) || !collect_check_id(request, id))
		return false;
	/* Its time says when it expires. */
	if (llabs(collection_id_time(id) - time(NULL)) > FURTHEST_ID_S)
		api_refuse(request, API_BAD_REQUEST,
			   "your clock and this host's differ by over a day");
	else if (find(collector, request, id))
		api_refuse(request, API_CONFLICT, "this host already has a share in %s", id);
	else
		return has_room(collector, request);
	return false;
}

static bool find_holders(const struct agent *agent, struct api_request *request, json_t *order)
{
	const char *device = json_member_text(api_body(request), "device");
	int64_t lease = json_member_integer(api_body(request), "lease");

	if (lease && !holders_of_lease(agent, lease, order))
		api_refuse(request, API_NOT_FOUND, "this host has no lease %lld", (long long)lease);
	else if (*device && !holders_of_device(agent, device, order))
		api_refuse(request, API_NOT_FOUND, "this host has no device '%.100s'", device);
	else
		return true;
	return false;
}

static void create(struct api_request *request, void *context)
{
	const char *id = json_member_text(api_body(request), "id");
	struct collector *collector = context;
	int64_t asked_ns = realtime_ns();
	struct capture *capture;
	json_t *order;

	if (!may_create(collector, request, id))
		return;
	order = collect_make_order(collector, "capture", request);
	if (!find_holders(collector->agent, request, order))
		goto out;
	capture = calloc(1, sizeof(*capture));
	if (!capture) {
		api_reply(request, API_FAILED, NULL);
		goto out;
	}
	*capture = (struct capture){
		.collector = collector,
		.owner = api_peer(request)->uid,
		.child = { .heard = hear, .ended = lose_child, .context = capture },
		.status = json_pack("{s:s, s:s}", "id", id, "state", "preparing"),
		.timer = loop_add(collector->agent->loop, -1, time_out, capture),
	};
	memcpy(capture->id, id, sizeof(capture->id));
	LIST_INSERT_HEAD(&collector->captures, capture, link);
	if (capture->status && capture->timer &&
	    !child_start(&capture->child, collector->agent->loop, CAPTURE_PROGRAM,
			 json_incref(order))) {
		hold_waiter(capture, request, asked_ns);
	} else {
		destroy(capture);
		api_refuse(request, API_FAILED, "the agent cannot start atrace; its log says why");
	}
out:
	json_decref(order);
}

/* Refuses the request if it returns NULL. */
static struct capture *look_up(const struct collector *collector, struct api_request *request)
{
	struct capture *capture;

	if (!collect_admits(collector, request))
		return NULL;
	capture = find(collector, request, api_argument(request, 0));
	if (capture && !is_in(capture, "preparing"))
		return capture;
	api_refuse(request, API_NOT_FOUND,
		   "you have no such capture here; has the agent restarted?");
	return NULL;
}

static void start(struct api_request *request, void *context)
{
	struct capture *capture = look_up(context, request);

	if (!capture)
		return;
	/* Asking twice does no harm, so a caller may repeat what got no answer. */
	if (is_in(capture, "ready")) {
		child_send(&capture->child, json_pack("{s:O}", "start", api_body(request)));
		json_object_set_new(capture->status, "state", json_string("waiting"));
		release_waiter(capture);
	}
	report(capture, request, realtime_ns());
}

static void show(struct api_request *request, void *context)
{
	struct capture *capture = look_up(context, request);
	const char *after = api_query(request, "after");

	if (!capture)
		return;
	if (!after || !is_in(capture, after) || is_over(capture)) {
		report(capture, request, realtime_ns());
		return;
	}
	hold_waiter(capture, request, realtime_ns());
	loop_set_deadline(capture->timer, monotonic_ns() + LONGEST_WAIT_NS);
}

int captures_add_routes(struct collector *collector)
{
	static const struct api_route routes[] = {
		{ "POST", "/v1/captures", create },
		{ "GET", "/v1/captures/*", show },
		{ "POST", "/v1/captures/*/start", start },
		{ 0 },
	};

	return api_add_user_routes(collector->agent->api, routes, collector);
}

void captures_stop(struct collector *collector)
{
	for (struct capture *capture = LIST_FIRST(&collector->captures), *next; capture;
	     capture = next) {
		next = LIST_NEXT(capture, link);
		if (capture->waiter)
			api_refuse(capture->waiter, API_UNAVAILABLE, "the agent is stopping");
		destroy(capture);
	}
}
