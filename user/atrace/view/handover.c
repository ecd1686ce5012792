// SPDX-License-Identifier: MIT
#include "atrace/view/handover.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/log.h"

#define IDLE_SECONDS 60

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       struct MHD_Response *response, const char *origin)
{
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	if (origin) {
		MHD_add_response_header(response, "Access-Control-Allow-Origin", origin);
		MHD_add_response_header(response, "Access-Control-Allow-Private-Network", "true");
		MHD_add_response_header(response, "Content-Type", "application/octet-stream");
		MHD_add_response_header(response, "Cache-Control", "no-store");
	}
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static struct MHD_Response *empty(void)
{
	return MHD_create_response_from_buffer(0, "", MHD_RESPMEM_PERSISTENT);
}

/* *@request is left set only if the request is answered with the file. */
static enum MHD_Result handle_request(void *context, struct MHD_Connection *connection,
				      const char *url, const char *method, const char *version,
				      const char *body, size_t *body_size, void **request)
{
	const char *origin = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Origin");
	struct handover *handover = context;
	struct MHD_Response *response;

	(void)version, (void)body, (void)body_size;
	if (strcmp(url, handover->path))
		return respond(connection, MHD_HTTP_NOT_FOUND, empty(), NULL);
	if (origin && strcasecmp(origin, handover->origin))
		return respond(connection, MHD_HTTP_FORBIDDEN, empty(), NULL);
	if (strcmp(method, MHD_HTTP_METHOD_OPTIONS) == 0)
		return respond(connection, MHD_HTTP_NO_CONTENT, empty(), origin);
	if (strcmp(method, MHD_HTTP_METHOD_GET))
		return respond(connection, MHD_HTTP_NOT_IMPLEMENTED, empty(), NULL);

	*request = handover;
	response = MHD_create_response_from_fd64(lseek(handover->fd, 0, SEEK_END),
						 fcntl(handover->fd, F_DUPFD_CLOEXEC, 3));
	return respond(connection, MHD_HTTP_OK, response, origin ?: handover->origin);
}

static void end_request(void *context, struct MHD_Connection *connection, void **request,
			enum MHD_RequestTerminationCode code)
{
	(void)connection;
	if (*request && code == MHD_REQUEST_TERMINATED_COMPLETED_OK)
		((struct handover *)context)->delivered = true;
}

static int listen_on_loopback(uint16_t *port)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(*port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
	socklen_t size = sizeof(address);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&address, &size)) {
		log_error("cannot listen on 127.0.0.1:%u: %s%s", *port, strerror(errno),
			  errno == EADDRINUSE ? "; is another atrace view still waiting?" : "");
		if (fd >= 0)
			close(fd);
		return -1;
	}
	*port = ntohs(address.sin_port);
	return fd;
}

int handover_start(struct handover *handover)
{
	uint64_t secret[2];
	int fd;

	if (getrandom(secret, sizeof(secret), 0) != sizeof(secret)) {
		log_error("cannot get random numbers: %s", strerror(errno));
		return -1;
	}
	snprintf(handover->path, sizeof(handover->path),
		 "/%016" PRIx64 "%016" PRIx64 "/atrace.pftrace", secret[0], secret[1]);
	fd = listen_on_loopback(&handover->port);
	if (fd < 0)
		return -1;
	handover->daemon = MHD_start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, handle_request, handover, MHD_OPTION_LISTEN_SOCKET,
		fd, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_NOTIFY_COMPLETED,
		end_request, handover, MHD_OPTION_END);
	if (!handover->daemon)
		log_error("cannot start the HTTP server");
	return handover->daemon ? 0 : -1;
}

int handover_serve(struct handover *handover, int timeout_ms)
{
	if (MHD_run_wait(handover->daemon, timeout_ms) == MHD_YES)
		return 0;
	log_error("the HTTP server failed");
	return -1;
}

void handover_stop(struct handover *handover)
{
	MHD_stop_daemon(handover->daemon);
}
