// SPDX-License-Identifier: MIT
#include "atrace/collect/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "atrace/collect/protocol.h"
#include "common/command.h"
#include "common/json_line.h"
#include "common/log.h"
#include "lib/clock.h"

static struct text received;

json_t *channel_take_order(void)
{
	FILE *file = fdopen(ORDER_FD, "r");
	json_t *order = file ? json_loadf(file, 0, NULL) : NULL;

	if (!order || fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC)) {
		log_error("only asicmond runs this program; try atrace collect");
		exit(EXIT_USAGE);
	}
	fclose(file);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return order;
}

void channel_tell(const char *kind, json_t *value)
{
	json_line_send(CHANNEL_FD, json_pack("{s:o}", kind, value));
}

void channel_tell_state(const char *state)
{
	channel_tell("status", json_pack("{s:s}", "state", state));
}

void channel_refuse(const struct problem *problem)
{
	json_line_send(CHANNEL_FD,
		       json_pack("{s:o, s:i}", "refusal", json_any_string(problem->text), "code",
				 problem->code));
}

json_t *channel_receive(int timeout_ms)
{
	uint64_t deadline_ns = monotonic_ns() + timeout_ms * NSEC_PER_MSEC;
	struct pollfd readable = { .fd = CHANNEL_FD, .events = POLLIN };
	json_t *message;

	while (!(message = json_line_next(&received))) {
		if (!poll(&readable, 1, milliseconds_until(deadline_ns)) ||
		    !json_line_fill(CHANNEL_FD, &received))
			break;
	}
	return message;
}
