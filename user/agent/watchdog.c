// SPDX-License-Identifier: MIT
/* Tells systemd that the agent is ready, and then that its loop still turns. See sd_notify(3). */
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent.h"
#include "common/log.h"
#include "common/parse.h"
#include "lib/clock.h"

#define BEATS_PER_TIMEOUT 4

static struct {
	struct loop_source *timer;
	uint64_t period_ns;
} watchdog;

/* libsystemd would add five libraries to the agent for this one datagram. */
static void notify(const char *state)
{
	const char *name = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = name ? strlen(name) : 0;
	int fd;

	if (!length || length > sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, name, length);
	if (name[0] == '@')
		address.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || sendto(fd, state, strlen(state), 0, (struct sockaddr *)&address,
			     offsetof(struct sockaddr_un, sun_path) + length) < 0)
		log_warning("cannot tell systemd %s: %s", state, strerror(errno));
	if (fd >= 0)
		close(fd);
}

static void beat(void *context)
{
	(void)context;
	notify("WATCHDOG=1");
	loop_set_deadline(watchdog.timer, monotonic_ns() + watchdog.period_ns);
}

static int start(struct agent *agent)
{
	const char *timeout = getenv("WATCHDOG_USEC");
	int64_t timeout_us;

	notify("READY=1");
	if (!timeout || parse_integer(timeout, 1, INT64_MAX / 1000, &timeout_us))
		return 0;
	watchdog.period_ns = (uint64_t)timeout_us * 1000 / BEATS_PER_TIMEOUT;
	watchdog.timer = loop_add(agent->loop, -1, beat, NULL);
	if (!watchdog.timer)
		return agent_out_of_memory();
	beat(NULL);
	return 0;
}

const struct agent_part watchdog_part = { .start = start };
