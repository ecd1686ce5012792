// SPDX-License-Identifier: MIT
/*
 * Talks to all agents at once. Each first says what it will trace and how much notice that needs,
 * and shows its clock. Then each is given one start, on its own clock, and is followed to the end.
 */
#include <sys/param.h>

#include "atrace/collect/client/collection.h"
#include "atrace/model/memory.h"
#include "common/log.h"
#include "lib/clock.h"

#define GOOD_CLOCK_NS (2 * (int64_t)NSEC_PER_MSEC)
#define MAX_MEASUREMENTS 2
#define MAX_CLOCK_US (INT64_C(1) << 52)
#define MAX_LEAD_MS 600000
/* For the start to reach a host, and for it to write that down */
#define NOTICE_MS 200
#define HOSTS_STARTED_PER_MS 2
#define AGENTS_LONGEST_WAIT_MS 10000
#define RETRY_NS (500 * NSEC_PER_MSEC)
/* Of more hosts than this, only the outcomes are shown. */
#define FEW_HOSTS 32

struct trigger {
	struct collection *collection;
	CURLM *multi;
	size_t ready;
	int64_t start_ns;
};

void host_give_up(struct host *host, const char *state, const char *why)
{
	json_object_set_new(host->status, "state", json_string(state));
	json_object_set_new(host->status, "error", json_any_string(why));
	host->step = STEP_OVER;
	log_warning("%s: %s: %s", host->name, state, why);
}

/* Hosts that keep time with us do so better than we can measure. */
static int64_t clock_offset_ns(const struct host *host)
{
	if (host->least_ahead_ns <= 0 && host->most_ahead_ns >= 0)
		return 0;
	return host->least_ahead_ns / 2 + host->most_ahead_ns / 2;
}

static int64_t clock_error_ns(const struct host *host)
{
	int64_t offset_ns = clock_offset_ns(host);

	return MAX(llabs(host->most_ahead_ns - offset_ns), llabs(offset_ns - host->least_ahead_ns));
}

/* It got the request after we sent it, and answered before we heard. */
static bool narrow_clock(struct host *host, const json_t *status)
{
	int64_t asked_us = json_member_integer(status, "asked_us");
	int64_t answered_us = json_member_integer(status, "answered_us");

	if (asked_us <= 0 || asked_us > MAX_CLOCK_US || answered_us <= 0 ||
	    answered_us > MAX_CLOCK_US)
		return false;
	host->most_ahead_ns = MIN(host->most_ahead_ns, (asked_us + 1) * 1000 - host->link.sent_ns);
	host->least_ahead_ns =
		MAX(host->least_ahead_ns, answered_us * 1000 - host->link.answered_ns);
	return true;
}

static json_t *describe_start(const struct trigger *trigger, const struct host *host)
{
	return json_pack(
		"{s:I, s:s, s:I, s:I, s:I}", "start_ms",
		(json_int_t)((trigger->start_ns + clock_offset_ns(host)) / (int64_t)NSEC_PER_MSEC),
		"host", host->name, "host_count", (json_int_t)trigger->collection->host_count,
		"clock_offset_ns", (json_int_t)clock_offset_ns(host), "clock_error_ns",
		(json_int_t)clock_error_ns(host));
}

static void send_next(struct trigger *trigger, struct host *host)
{
	const struct collection *collection = trigger->collection;
	int64_t timeout_ms = collection->timeout_ms;
	const char *state = json_member_text(host->status, "state");
	json_t *body = NULL;
	char path[128];

	if (host->step == STEP_PREPARE) {
		snprintf(path, sizeof(path), "/v1/captures");
		body = json_incref(collection->request);
	} else if (host->step == STEP_MEASURE) {
		snprintf(path, sizeof(path), "/v1/captures/%s", collection->id);
	} else if (host->step == STEP_START) {
		snprintf(path, sizeof(path), "/v1/captures/%s/start", collection->id);
		body = describe_start(trigger, host);
	} else {
		snprintf(path, sizeof(path), "/v1/captures/%s?after=%.*s", collection->id,
			 (int)MIN(strspn(state, "abcdefghijklmnopqrstuvwxyz"), 16), state);
		timeout_ms += AGENTS_LONGEST_WAIT_MS;
	}
	link_prepare(&host->link, body ? "POST" : "GET", path, body, timeout_ms);
	json_decref(body);
	curl_easy_setopt(host->link.http.curl, CURLOPT_PRIVATE, host);
	curl_multi_add_handle(trigger->multi, host->link.http.curl);
	host->in_flight = true;
}

static void tell_ready(const struct host *host)
{
	long long processes = json_member_integer(host->status, "processes");
	struct text tracers = { 0 };
	const json_t *tracer;
	size_t i;

	json_array_foreach(json_object_get(host->status, "tracers"), i, tracer)
		text_printf(&tracers, ", %s", json_string_value(tracer) ?: "");
	log_info("%s: ready: %lld process%s%s", host->name, processes, processes == 1 ? "" : "es",
		 whole_text(&tracers));
	text_free(&tracers);
}

static void tell_progress(const struct trigger *trigger, struct host *host, bool changed)
{
	const json_t *notes = json_object_get(host->status, "notes"), *problem;
	bool few = trigger->collection->host_count <= FEW_HOSTS;
	size_t i;

	if (changed && few && host_is(host, "ready"))
		tell_ready(host);
	else if (changed && (host_is(host, "stored") ||
			     (few && (host_is(host, "tracing") || host_is(host, "storing")))))
		log_info("%s: %s", host->name, json_member_text(host->status, "state"));
	for (; host->notes_told < json_array_size(notes); host->notes_told++)
		log_warning("%s: %s", host->name,
			    json_string_value(json_array_get(notes, host->notes_told)) ?: "");
	if (!host_is(host, "stored"))
		return;
	json_array_foreach(json_object_get(host->status, "problems"), i, problem)
		log_warning("%s: %s", host->name, json_string_value(problem) ?: "");
}

static void take_status(struct trigger *trigger, struct host *host, json_t *status)
{
	bool changed = !host_is(host, json_member_text(status, "state"));
	struct problem why;

	json_decref(host->status);
	host->status = status;
	host->silent_since_ns = 0;
	tell_progress(trigger, host, changed);
	if (host_is(host, "stored")) {
		host->step = STEP_OVER;
	} else if (host_is(host, "kept") || host_is(host, "failed")) {
		fail(&why, "%s%s", json_member_text(status, "error"),
		     host_is(host, "kept") ? "; the host will go on trying" : "");
		host_give_up(host, host_is(host, "kept") ? "kept" : "failed", why.text);
	} else if (host->step >= STEP_START) {
		host->step = STEP_FOLLOW;
		host->started = true;
	} else if (!narrow_clock(host, status)) {
		host_give_up(host, "failed", "what answers is no agent");
	} else if (host->most_ahead_ns - host->least_ahead_ns > GOOD_CLOCK_NS &&
		   ++host->measurements < MAX_MEASUREMENTS) {
		host->step = STEP_MEASURE;
	} else {
		host->step = STEP_READY;
		trigger->ready++;
	}
}

/* Once started, a capture goes on without its agent, so silence is not yet a failure. */
static void take_failure(const struct trigger *trigger, struct host *host, struct problem *problem)
{
	uint64_t now_ns = monotonic_ns();

	host->silent_since_ns = host->silent_since_ns ?: now_ns;
	if (host->step < STEP_START) {
		host_give_up(host, problem->code == PROBLEM_UNAVAILABLE ? "failed" : "refused",
			     problem->text);
	} else if (problem->code == PROBLEM_UNAVAILABLE && !host->link.answered_ns &&
		   now_ns - host->silent_since_ns <
			   trigger->collection->timeout_ms * NSEC_PER_MSEC) {
		host->retry_ns = now_ns + RETRY_NS;
	} else {
		fail(problem, "%s; what it has traced may still arrive", problem->text);
		host_give_up(host, "lost", problem->text);
	}
}

static void take_replies(struct trigger *trigger)
{
	const CURLMsg *message;
	int left;

	while ((message = curl_multi_info_read(trigger->multi, &left))) {
		CURLcode result = message->data.result;
		struct problem problem;
		struct host *host;
		json_t *status;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&host);
		curl_multi_remove_handle(trigger->multi, message->easy_handle);
		host->in_flight = false;
		status = link_conclude(&host->link, result, &problem);
		if (status)
			take_status(trigger, host, status);
		else
			take_failure(trigger, host, &problem);
	}
}

/* Returns whether any host is still on its way. */
static bool send_what_is_due(struct trigger *trigger)
{
	uint64_t now_ns = monotonic_ns();
	bool busy = false;

	for_each_host(host, trigger->collection) {
		if (host->step == STEP_READY || host->step == STEP_OVER)
			continue;
		busy = true;
		if (!host->in_flight && now_ns >= host->retry_ns)
			send_next(trigger, host);
	}
	return busy;
}

static void run_until_settled(struct trigger *trigger, uint64_t deadline_ns)
{
	int running;

	while (monotonic_ns() < deadline_ns && send_what_is_due(trigger)) {
		curl_multi_poll(trigger->multi, NULL, 0, 100, NULL);
		curl_multi_perform(trigger->multi, &running);
		take_replies(trigger);
	}
}

static int64_t choose_notice_ms(const struct collection *collection)
{
	int64_t lead_ms = 0, round_trip_ns = 0;

	for_each_host(host, collection) {
		if (host->step != STEP_READY)
			continue;
		lead_ms = MAX(lead_ms,
			      MIN(json_member_integer(host->status, "lead_ms"), MAX_LEAD_MS));
		round_trip_ns = MAX(round_trip_ns, host->most_ahead_ns - host->least_ahead_ns);
	}
	return MAX(collection->delay_ms,
		   lead_ms + NOTICE_MS + (int64_t)collection->host_count / HOSTS_STARTED_PER_MS +
			   round_trip_ns / (int64_t)NSEC_PER_MSEC);
}

static void start_and_follow(struct trigger *trigger)
{
	struct collection *collection = trigger->collection;
	int64_t notice_ms = choose_notice_ms(collection);
	int64_t patience_ms = notice_ms + json_member_integer(collection->request, "duration_ms") +
			      collection->wait_ms;

	trigger->start_ns = realtime_ns() + notice_ms * (int64_t)NSEC_PER_MSEC;
	log_info("collection %s starts in %.1f s on %zu of %zu hosts", collection->id,
		 (double)notice_ms / 1000, trigger->ready, collection->host_count);
	for_each_host(host, collection)
		host->step = host->step == STEP_READY ? STEP_START : host->step;
	run_until_settled(trigger, monotonic_ns() + patience_ms * NSEC_PER_MSEC);

	for_each_host(host, collection) {
		struct problem why;

		if (host->step == STEP_OVER)
			continue;
		if (host->in_flight)
			curl_multi_remove_handle(trigger->multi, host->link.http.curl);
		fail(&why, "still %s when --wait ran out; its part may still arrive",
		     json_member_text(host->status, "state"));
		host_give_up(host, "slow", why.text);
	}
}

void trigger_hosts(struct collection *collection)
{
	struct trigger trigger = { .collection = collection, .multi = curl_multi_init() };

	if (!trigger.multi)
		out_of_memory();
	curl_multi_setopt(trigger.multi, CURLMOPT_MAXCONNECTS, (long)collection->host_count + 1);
	for_each_host(host, collection) {
		host->least_ahead_ns = INT64_MIN;
		host->most_ahead_ns = INT64_MAX;
	}
	run_until_settled(&trigger, UINT64_MAX);
	if (trigger.ready)
		start_and_follow(&trigger);
	curl_multi_cleanup(trigger.multi);
}
