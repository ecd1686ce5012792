// SPDX-License-Identifier: MIT
#include "server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/agent.h"
#include "client/address.h"
#include "common/log.h"

#define MAX_CONNECTIONS 256U
/* Bounds a request's line and headers together. */
#define CONNECTION_MEMORY ((size_t)16 * 1024)

static void serve(void *context)
{
	MHD_UNSIGNED_LONG_LONG timeout_ms;
	struct api *api = context;
	uint64_t deadline_ns;

	MHD_run(api->daemon);
	deadline_ns = api_expire_peers(api);
	/* The library has no timeouts of ours, so this means work that it left undone. */
	if (MHD_get_timeout(api->daemon, &timeout_ms) == MHD_YES)
		deadline_ns = monotonic_ns() + timeout_ms * NSEC_PER_MSEC;
	loop_set_deadline(api->source, deadline_ns);
}

/* We hold the run directory's lock, so a socket that is there is a dead agent's. */
static int open_listener(struct api *api, const char *run_dir)
{
	struct sockaddr_un address;
	int fd, err;

	api->run_dir = agent_address(run_dir, &address);
	if (api->run_dir < 0)
		return api->run_dir;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -errno;
	unlinkat(api->run_dir, AGENT_SOCKET_NAME, 0);
	if (!bind(fd, (struct sockaddr *)&address, sizeof(address)) &&
	    !fchmodat(api->run_dir, AGENT_SOCKET_NAME, 0666, 0) && !listen(fd, SOMAXCONN))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

static struct MHD_Daemon *start_daemon(struct api *api, int listener)
{
	struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET, listener, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)api_track_peer, api },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)api_complete, api },
		{ MHD_OPTION_END, 0, NULL },
	};

	return MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
				api_receive, api, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

static int start(struct agent *agent)
{
	const char *run_dir = agent->options.sampler.run_dir;
	struct api *api = calloc(1, sizeof(*api));
	int listener, epoll;

	agent->api = api;
	if (!api)
		return agent_out_of_memory();
	api->run_dir = -1;
	if (api_configure(api, &agent->config))
		return -EINVAL;
	listener = open_listener(api, run_dir);
	if (listener < 0) {
		log_error("cannot listen on %s/" AGENT_SOCKET_NAME ": %s", run_dir,
			  strerror(-listener));
		return -EIO;
	}
	api->daemon = start_daemon(api, listener);
	if (!api->daemon) {
		close(listener);
		return agent_out_of_memory();
	}
	epoll = MHD_get_daemon_info(api->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	api->source = loop_add(agent->loop, epoll, serve, api);
	return api->source ? 0 : agent_out_of_memory();
}

static void stop(struct agent *agent)
{
	struct api *api = agent->api;

	if (!api)
		return;
	/* The parts have stopped: send their last replies, and route nothing more to them. */
	api->table_count = 0;
	if (api->daemon) {
		MHD_run(api->daemon);
		MHD_stop_daemon(api->daemon);
	}
	if (api->run_dir >= 0) {
		unlinkat(api->run_dir, AGENT_SOCKET_NAME, 0);
		close(api->run_dir);
	}
	free(api);
}

const struct agent_part api_part = { .start = start, .stop = stop };
