// SPDX-License-Identifier: MIT
#include "crew.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/array.h"
#include "common/log.h"
#include "lib/clock.h"
#include "process.h"

#define FIRST_BACKOFF_NS (250 * NSEC_PER_MSEC)
/* Also how long a worker must live for its back-off to start afresh. */
#define LONGEST_BACKOFF_NS (60 * NSEC_PER_SEC)
/* A worker abandons a source that hangs, so this much silence means it is stuck itself. */
#define SILENCE_LIMIT_MS 30000
#define EXIT_GRACE_MS 200
#define CLOSE_TIMEOUT_NS (700 * NSEC_PER_MSEC)

struct worker {
	struct worker *next;
	struct crew *crew;
	struct spec *spec;
	struct process process;
	bool waiting_to_send;
	/* Counted in rounds, so that time for which we were stopped is not held against it. */
	unsigned int silent_rounds;
	uint64_t started_ns;
	uint64_t restart_ns;
	uint64_t backoff_ns;
	struct binding **bindings; /* by slot */
	size_t binding_count;
};

int crew_init(struct crew *crew, const char *sysroot, unsigned int interval_ms)
{
	*crew = (struct crew){ .sysroot = sysroot, .interval_ms = interval_ms };
	crew->epoll = epoll_create1(EPOLL_CLOEXEC);
	return crew->epoll < 0 ? -errno : 0;
}

size_t crew_pids(const struct crew *crew, pid_t *pids, size_t room)
{
	size_t count = 0;

	for (struct worker *worker = crew->workers; worker && count < room; worker = worker->next) {
		if (worker->process.pid)
			pids[count++] = worker->process.pid;
	}
	return count;
}

static int watch(struct worker *worker, int operation)
{
	struct epoll_event event = {
		.events = EPOLLIN | (worker->waiting_to_send ? EPOLLOUT : 0),
		.data.ptr = worker,
	};

	return epoll_ctl(worker->crew->epoll, operation, worker->process.channel.fd, &event);
}

static int stop(struct worker *worker, int grace_ms)
{
	if (worker->process.pid)
		watch(worker, EPOLL_CTL_DEL);
	return process_stop(&worker->process, grace_ms);
}

static void schedule_restart(struct worker *worker, const char *what_happened)
{
	const char *name = worker->spec->description.name;
	char detail[ASIMOV_DETAIL_SIZE];
	uint64_t now = monotonic_ns();

	if (!worker->backoff_ns || now - worker->started_ns > LONGEST_BACKOFF_NS)
		worker->backoff_ns = FIRST_BACKOFF_NS;
	else if (worker->backoff_ns * 2 <= LONGEST_BACKOFF_NS)
		worker->backoff_ns *= 2;
	worker->restart_ns = now + worker->backoff_ns;

	snprintf(detail, sizeof(detail), "the worker for spec %s %s", name, what_happened);
	log_warning("%s; trying again in %g s", detail, (double)worker->backoff_ns / NSEC_PER_SEC);
	for (size_t i = 0; i < worker->binding_count; i++)
		binding_fail(worker->bindings[i], ASICMON_STATUS_ERROR, ASICMON_REASON_CRASHED,
			     detail);
}

static void bury(struct worker *worker)
{
	char end[80];

	process_describe_end(stop(worker, EXIT_GRACE_MS), end, sizeof(end));
	schedule_restart(worker, end);
}

static void flush(struct worker *worker)
{
	int err = channel_flush(&worker->process.channel);

	if (err && err != -EAGAIN) {
		bury(worker);
	} else if (worker->waiting_to_send != (err == -EAGAIN)) {
		worker->waiting_to_send = err == -EAGAIN;
		watch(worker, EPOLL_CTL_MOD);
	}
}

static void send_device(struct worker *worker, struct binding *binding)
{
	struct message add = { .type = MESSAGE_ADD,
			       .slot = binding->slot,
			       .length = sizeof(*binding->sheet.device) };

	binding_forget_details(binding);
	channel_put(&worker->process.channel, add, binding->sheet.device);
}

static void start(struct worker *worker)
{
	const char *words[] = { worker->spec->description.name, worker->crew->sysroot, NULL };

	worker->started_ns = monotonic_ns();
	worker->waiting_to_send = false;
	worker->silent_rounds = 0;
	if (process_start(&worker->process, "--sample", &worker->spec->module_fd, 1, words) ||
	    watch(worker, EPOLL_CTL_ADD)) {
		stop(worker, 0);
		schedule_restart(worker, "could not be started");
		return;
	}
	for (size_t i = 0; i < worker->binding_count; i++)
		send_device(worker, worker->bindings[i]);
}

static void dismiss_idle_workers(struct crew *crew)
{
	for (struct worker **place = &crew->workers; *place;) {
		struct worker *worker = *place;

		if (worker->binding_count) {
			place = &worker->next;
			continue;
		}
		*place = worker->next;
		stop(worker, EXIT_GRACE_MS);
		spec_put(worker->spec);
		free(worker->bindings);
		free(worker);
	}
}

void crew_finish(struct crew *crew)
{
	dismiss_idle_workers(crew);
	if (crew->epoll >= 0)
		close(crew->epoll);
}

static struct worker *worker_for(struct crew *crew, struct spec *spec)
{
	struct worker *worker;

	for (worker = crew->workers; worker; worker = worker->next) {
		if (worker->spec == spec)
			return worker;
	}
	worker = calloc(1, sizeof(*worker));
	if (!worker)
		return NULL;
	worker->crew = crew;
	worker->spec = spec_get(spec);
	worker->next = crew->workers;
	crew->workers = worker;
	return worker;
}

int crew_add(struct crew *crew, struct binding *binding)
{
	struct worker *worker = worker_for(crew, binding->spec);
	struct binding **bindings;

	if (!worker)
		return -ENOMEM;
	bindings = reallocarray(worker->bindings, worker->binding_count + 1, sizeof(void *));
	if (!bindings)
		return -ENOMEM;
	worker->bindings = bindings;
	worker->bindings[worker->binding_count++] = binding;
	binding->worker = worker;
	binding->slot = ++crew->last_slot;
	if (worker->process.pid)
		send_device(worker, binding);
	return 0;
}

static int compare_slot(const void *slot, const void *binding)
{
	uint32_t wanted = *(const uint32_t *)slot, seen = (*(struct binding *const *)binding)->slot;

	return (wanted > seen) - (wanted < seen);
}

static struct binding **find_slot(const struct worker *worker, uint32_t slot)
{
	return bsearch(&slot, worker->bindings, worker->binding_count, sizeof(void *),
		       compare_slot);
}

void crew_remove(struct binding *binding)
{
	struct message remove = { .type = MESSAGE_REMOVE, .slot = binding->slot };
	struct worker *worker = binding->worker;
	struct binding **place = find_slot(worker, binding->slot);

	worker->binding_count--;
	memmove(place, place + 1,
		(worker->bindings + worker->binding_count - place) * sizeof(void *));
	binding->worker = NULL;
	if (worker->process.pid)
		channel_put(&worker->process.channel, remove, NULL);
}

static void take_message(struct worker *worker, const struct message *message)
{
	struct binding **binding = find_slot(worker, message->slot);

	worker->silent_rounds = 0;
	if (message->type == MESSAGE_FAILED)
		log_warning("cannot load %s: %s", worker->spec->path, message_text(message));
	else if (binding)
		binding_receive(*binding, message);
}

/* Removes it between two samples, and returns whether the worker has closed it. */
static bool remove_and_confirm(struct binding *binding)
{
	uint64_t deadline_ns = monotonic_ns() + CLOSE_TIMEOUT_NS;
	struct worker *worker = binding->worker;
	struct channel *channel = &worker->process.channel;
	const struct message *message;
	bool answered = false, closed = false;

	while (binding->pending && (message = channel_wait(channel, deadline_ns)))
		take_message(worker, message);
	crew_remove(binding);
	if (channel_flush(channel))
		return false;
	while ((message = answered ? channel_next(channel) : channel_wait(channel, deadline_ns))) {
		take_message(worker, message);
		if (message->type == MESSAGE_REMOVED && message->slot == binding->slot) {
			answered = true;
			closed = message->index;
		}
	}
	return closed;
}

/*
 * Only the end of the process is sure to close what a vendor's library has opened.
 * That costs the other devices their history, so it is the last resort otherwise.
 */
bool crew_remove_and_close(struct binding *binding)
{
	struct worker *worker = binding->worker;

	if (!worker->process.pid || worker->spec->description.has_libraries)
		crew_remove(binding);
	else if (remove_and_confirm(binding))
		return true;
	return !worker->process.pid || stop(worker, EXIT_GRACE_MS) >= 0;
}

static void ask_for_samples(struct worker *worker, bool with_processes)
{
	struct message sample = { .type = MESSAGE_SAMPLE, .index = with_processes };

	if (worker->silent_rounds++ > SILENCE_LIMIT_MS / worker->crew->interval_ms + 1) {
		stop(worker, 0);
		schedule_restart(worker, "stopped answering");
		return;
	}
	for (size_t i = 0; i < worker->binding_count; i++)
		worker->bindings[i]->pending = true;
	if (!worker->waiting_to_send)
		channel_put(&worker->process.channel, sample, NULL);
	flush(worker);
}

void crew_start_round(struct crew *crew, bool with_processes)
{
	struct worker *worker;

	process_reap_stragglers();
	dismiss_idle_workers(crew);
	for (worker = crew->workers; worker; worker = worker->next) {
		if (!worker->process.pid && monotonic_ns() >= worker->restart_ns)
			start(worker);
		if (worker->process.pid)
			ask_for_samples(worker, with_processes);
	}
}

static void receive(struct worker *worker)
{
	const struct message *message;

	if (channel_fill(&worker->process.channel)) {
		bury(worker);
		return;
	}
	while ((message = channel_next(&worker->process.channel)))
		take_message(worker, message);
}

void crew_dispatch(struct crew *crew, int timeout_ms)
{
	struct epoll_event events[16];
	int count = epoll_wait(crew->epoll, events, ARRAY_SIZE(events), timeout_ms);

	for (int i = 0; i < count; i++) {
		struct worker *worker = events[i].data.ptr;

		if (events[i].events & ~EPOLLOUT)
			receive(worker);
		if (events[i].events & EPOLLOUT && worker->process.pid)
			flush(worker);
	}
}

static bool any_binding(const struct crew *crew, bool (*test)(const struct binding *binding))
{
	const struct worker *worker;

	for (worker = crew->workers; worker; worker = worker->next) {
		/* Results come in order, so the last is the likeliest to be pending. */
		for (size_t i = worker->binding_count; i--;) {
			if (test(worker->bindings[i]))
				return true;
		}
	}
	return false;
}

static bool is_pending(const struct binding *binding)
{
	return binding->pending;
}

static bool wants_second_sample(const struct binding *binding)
{
	return binding->wants_second_sample;
}

bool crew_pending(const struct crew *crew)
{
	return any_binding(crew, is_pending);
}

bool crew_wants_second_sample(const struct crew *crew)
{
	return any_binding(crew, wants_second_sample);
}
