// SPDX-License-Identifier: MIT
/* The process in which a spec runs, so that its hangs and crashes stay its own. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "common/exit_status.h"
#include "common/heap.h"
#include "common/log.h"
#include "common/parse.h"
#include "lib/clock.h"
#include "pool.h"

#define ADD_TIMEOUT_NS (10 * NSEC_PER_SEC)

static int descriptor_from(const char *argument)
{
	int64_t fd;

	return parse_integer(argument, 0, INT_MAX, &fd) ? -1 : (int)fd;
}

/* Tells the sampler why if it returns NULL. */
static struct asimov_module *load_module(struct channel *channel, const char *argument)
{
	char path[32], error[ASIMOV_DETAIL_SIZE];
	struct asimov_module *module;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor_from(argument));
	if (!asimov_module_load(path, &module, error))
		return module;
	channel_put_text(channel, (struct message){ .type = MESSAGE_FAILED }, error);
	channel_flush(channel);
	return NULL;
}

static int describe(struct channel *channel, char **arguments)
{
	for (; *arguments; arguments++) {
		struct asimov_module *module = load_module(channel, *arguments);
		struct message header = { .type = MESSAGE_DESCRIPTION,
					  .length = sizeof(struct asimov_description) };

		if (!module)
			continue;
		channel_put(channel, header, asimov_module_describe(module));
		asimov_module_unload(module);
		if (channel_flush(channel))
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

static int obey(struct asimov_module *module, const char *sysroot, const struct message *message)
{
	static unsigned int rounds;
	struct job *job;

	switch (message->type) {
	case MESSAGE_ADD:
		if (message->length != sizeof(struct asimov_device))
			return -EPROTO;
		job = job_new(module, sysroot, message->slot, message_payload(message));
		if (!job)
			return -ENOMEM;
		pool_add(job);
		return 0;
	case MESSAGE_REMOVE:
		pool_remove(message->slot);
		return 0;
	case MESSAGE_SAMPLE:
		heap_trim_now_and_then(++rounds);
		pool_start_round(message->index);
		return 0;
	default:
		return -EPROTO;
	}
}

static int serve(struct channel *channel, struct asimov_module *module, const char *sysroot)
{
	struct pollfd readable = { .fd = channel->fd, .events = POLLIN };
	const struct message *message;
	int err = 0;

	while (!err) {
		if (poll(&readable, 1, pool_supervise()) <= 0)
			continue;
		err = channel_fill(channel);
		while (!err && (message = channel_next(channel)))
			err = obey(module, sysroot, message);
	}
	return err == -EPIPE || err == -ECONNRESET ? 0 : err;
}

/* The runtime keeps the files that it reads open. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int sample(struct channel *channel, const char *module_argument, const char *sysroot)
{
	struct asimov_module *module = load_module(channel, module_argument);
	int err;

	if (!module)
		return EXIT_FAILURE;
	heap_use_one_arena();
	raise_descriptor_limit();
	pool_init(channel);
	err = serve(channel, module, sysroot);
	if (err)
		log_error("%s", strerror(-err));
	/* A runner that is still out must not meet exit handlers, nor lose its code. */
	if (!pool_finish())
		_Exit(err ? EXIT_FAILURE : EXIT_SUCCESS);
	asimov_module_unload(module);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int reset(struct channel *channel, const char *module_argument, const char *sysroot)
{
	const struct message *add = channel_wait(channel, monotonic_ns() + ADD_TIMEOUT_NS);
	char error[ASIMOV_DETAIL_SIZE] = "out of memory";
	struct message outcome = { .type = MESSAGE_FAILED };
	struct asimov_module *module;
	struct job *job;

	if (!add || add->length != sizeof(struct asimov_device))
		return EXIT_FAILURE;
	module = load_module(channel, module_argument);
	if (!module)
		return EXIT_FAILURE;
	job = job_new(module, sysroot, add->slot, message_payload(add));
	if (job && !asimov_instance_reset(job->instance, monotonic_ns(), error))
		outcome.type = MESSAGE_RESET_DONE;
	channel_put_text(channel, outcome, error);
	channel_flush(channel);
	if (job)
		job_free(job);
	asimov_module_unload(module);
	return outcome.type == MESSAGE_RESET_DONE ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	struct channel channel = { .fd = argc > 2 ? descriptor_from(argv[2]) : -1 };
	int status = EXIT_USAGE;

	/* A terminal signals the whole group; we leave when the sampler hangs up. */
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	if (channel.fd >= 0 && !strcmp(argv[1], "--describe"))
		status = describe(&channel, argv + 3);
	else if (channel.fd >= 0 && !strcmp(argv[1], "--sample") && argc == 6)
		status = sample(&channel, argv[3], argv[5]);
	else if (channel.fd >= 0 && !strcmp(argv[1], "--reset") && argc == 6)
		status = reset(&channel, argv[3], argv[5]);
	else
		log_error("only asicmond and asicmon start this program");
	channel_close(&channel);
	return status;
}
