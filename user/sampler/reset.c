// SPDX-License-Identifier: MIT
#include "reset.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "lib/clock.h"
#include "process.h"

#define RESET_TIMEOUT_S 120
#define EXIT_GRACE_MS 200

struct reset {
	struct reset *next;
	char id[ASICMON_ID_SIZE];
	struct process process;
	uint64_t deadline_ns;
	sampler_reset_done *done;
	void *context;
};

int resets_init(struct resets *resets)
{
	*resets = (struct resets){ .epoll = epoll_create1(EPOLL_CLOEXEC) };
	return resets->epoll < 0 ? -errno : 0;
}

/* It must be off the list, since @done may start another. */
static void conclude(struct reset *reset, const char *error)
{
	process_stop(&reset->process, EXIT_GRACE_MS);
	reset->done(*error ? error : NULL, reset->context);
	free(reset);
}

void resets_finish(struct resets *resets)
{
	while (resets->first) {
		struct reset *reset = resets->first;

		resets->first = reset->next;
		conclude(reset, "the agent stopped during the reset");
	}
	if (resets->epoll >= 0)
		close(resets->epoll);
}

int resets_start(struct resets *resets, const struct spec *spec, const char *sysroot,
		 const struct asimov_device *device, sampler_reset_done *done, void *context)
{
	const char *words[] = { spec->description.name, sysroot, NULL };
	struct message add = { .type = MESSAGE_ADD, .length = sizeof(*device) };
	struct epoll_event readable = { .events = EPOLLIN };
	struct reset *reset = calloc(1, sizeof(*reset));
	struct channel *channel;
	int err;

	if (!reset)
		return -ENOMEM;
	channel = &reset->process.channel;
	err = process_start(&reset->process, "--reset", &spec->module_fd, 1, words);
	if (!err && epoll_ctl(resets->epoll, EPOLL_CTL_ADD, channel->fd, &readable))
		err = -errno;
	if (!err) {
		channel_put(channel, add, device);
		err = channel_flush(channel);
	}
	if (err) {
		process_stop(&reset->process, 0);
		free(reset);
		return err;
	}
	memcpy(reset->id, device->info.id, sizeof(reset->id));
	reset->deadline_ns = monotonic_ns() + RESET_TIMEOUT_S * NSEC_PER_SEC;
	reset->done = done;
	reset->context = context;
	reset->next = resets->first;
	resets->first = reset;
	return 0;
}

bool resets_include(const struct resets *resets, const char *id)
{
	for (const struct reset *reset = resets->first; reset; reset = reset->next) {
		if (!strcmp(reset->id, id))
			return true;
	}
	return false;
}

/* If it is over, @error says how it failed or is empty. */
static bool is_over(struct reset *reset, char error[ASIMOV_DETAIL_SIZE])
{
	bool hung_up = channel_fill(&reset->process.channel) != 0;
	const struct message *message = channel_next(&reset->process.channel);
	char end[80];

	if (message) {
		snprintf(error, ASIMOV_DETAIL_SIZE, "%s",
			 message->type == MESSAGE_RESET_DONE ? "" : message_text(message));
	} else if (hung_up) {
		process_describe_end(process_stop(&reset->process, EXIT_GRACE_MS), end,
				     sizeof(end));
		snprintf(error, ASIMOV_DETAIL_SIZE, "the worker that ran the reset %s", end);
	} else {
		snprintf(error, ASIMOV_DETAIL_SIZE, "the reset took over %d s", RESET_TIMEOUT_S);
		return monotonic_ns() > reset->deadline_ns;
	}
	return true;
}

bool resets_dispatch(struct resets *resets)
{
	char error[ASIMOV_DETAIL_SIZE];
	bool any = false;

	for (struct reset **place = &resets->first; *place;) {
		struct reset *reset = *place;

		if (!is_over(reset, error)) {
			place = &reset->next;
			continue;
		}
		*place = reset->next;
		conclude(reset, error);
		any = true;
	}
	return any;
}
