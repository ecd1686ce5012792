// SPDX-License-Identifier: MIT
#include "client.h"

#include <ctype.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "address.h"
#include "common/log.h"
#include "lib/clock.h"
#include "lib/run_dir.h"

#define READ_SIZE 65536

void client_append_encoded(struct text *path, const char *word)
{
	for (const unsigned char *byte = (const unsigned char *)word; *byte; byte++) {
		if ((isascii(*byte) && isalnum(*byte)) || strchr("-._:", *byte))
			text_append_char(path, (char)*byte);
		else
			text_printf(path, "%%%02X", *byte);
	}
}

static int connect_to_agent(int timeout_ms)
{
	struct timeval timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000L };
	struct sockaddr_un address;
	int folder = agent_address(run_dir_default(), &address);
	int fd, err = 0;

	if (folder < 0)
		return folder == -ENOENT ? -ECONNREFUSED : folder;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err = errno == ENOENT ? -ECONNREFUSED : -errno;
	close(folder);
	if (err && fd >= 0)
		close(fd);
	return err ?: fd;
}

static int send_request(int fd, const char *method, const char *path, const json_t *body)
{
	char *json = body ? json_dumps(body, JSON_COMPACT) : strdup("");
	struct text request = { 0 };
	int err = 0;

	if (!json)
		return -ENOMEM;
	text_printf(
		&request,
		"%s %s HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
		method, path, strlen(json), json);
	free(json);
	if (request.failed)
		err = -ENOMEM;
	for (size_t done = 0; !err && done < request.length;) {
		ssize_t sent = send(fd, request.data + done, request.length - done, MSG_NOSIGNAL);

		if (sent >= 0)
			done += sent;
		else if (errno != EINTR)
			err = -errno;
	}
	text_free(&request);
	/* A refusal can come before the whole request is out, and is worth reading. */
	return err == -EPIPE ? 0 : err;
}

static int receive_all(int fd, uint64_t deadline_ns, struct text *response)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };

	while (text_reserve(response, READ_SIZE)) {
		ssize_t length;

		if (!poll(&readable, 1, milliseconds_until(deadline_ns)))
			return -ETIMEDOUT;
		length = recv(fd, response->data + response->length, READ_SIZE, MSG_DONTWAIT);
		if (length > 0)
			response->length += length;
		else if (!length || errno == ECONNRESET)
			return response->length ? 0 : -ECONNRESET;
		else if (errno != EINTR && errno != EAGAIN)
			return -errno;
	}
	return -ENOMEM;
}

static int parse_response(const char *response, json_t **reply)
{
	const char *body = strstr(response, "\r\n\r\n");
	long status = strtol(response + strcspn(response, " "), NULL, 10);

	if (!body || status < 100 || status > 599)
		return -EPROTO;
	*reply = json_loads(body, 0, NULL);
	return *reply || status >= 300 ? (int)status : -EPROTO;
}

int client_exchange(const char *method, const char *path, const json_t *body, int timeout_ms,
		    json_t **reply)
{
	uint64_t deadline_ns = monotonic_ns() + timeout_ms * NSEC_PER_MSEC;
	int fd = connect_to_agent(timeout_ms);
	struct text response = { 0 };
	int ret = fd;

	*reply = NULL;
	if (fd >= 0) {
		ret = send_request(fd, method, path, body) ?:
							     receive_all(fd, deadline_ns, &response);
		close(fd);
	}
	if (!ret)
		ret = parse_response(text_string(&response), reply);
	text_free(&response);
	return ret == -EAGAIN ? -ETIMEDOUT : ret;
}

json_t *client_call(const char *method, const char *path, const json_t *body, int timeout_ms)
{
	json_t *reply;
	int status = client_exchange(method, path, body, timeout_ms, &reply);
	const char *error = json_string_value(json_object_get(reply, "error"));

	if (status >= 200 && status < 300)
		return reply;
	if (status == -ECONNREFUSED)
		log_error("no agent is running in %s: start asicmond, or set ASICMON_RUN_DIR",
			  run_dir_default());
	else if (status == -ETIMEDOUT)
		log_error("the agent did not answer within %g s", timeout_ms / 1000.0);
	else if (status < 0)
		log_error("cannot talk to the agent in %s: %s", run_dir_default(),
			  strerror(-status));
	else if (error)
		log_error("%s", error);
	else
		log_error("the agent refused the request with HTTP status %d", status);
	json_decref(reply);
	return NULL;
}
