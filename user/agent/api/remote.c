// SPDX-License-Identifier: MIT
/*
 * A request belongs to the loop from when its connection is suspended until
 * api_reply() resumes it. The library neither calls back for it nor frees it meanwhile.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "server.h"

struct api_remote {
	struct api *api;
	struct loop_source *source;
	int doorbell; /* of the loop */
	int wake_fd; /* of the listener's thread */
	pthread_mutex_t lock; /* for what follows */
	STAILQ_HEAD(, api_request) waiting;
	bool closed;
};

static void refuse_as_closed(struct api_request *request)
{
	api_refuse(request, API_UNAVAILABLE, "the agent is stopping");
}

static struct api_request *take_next(struct api_remote *remote)
{
	struct api_request *request;

	pthread_mutex_lock(&remote->lock);
	request = STAILQ_FIRST(&remote->waiting);
	if (request)
		STAILQ_REMOVE_HEAD(&remote->waiting, queue);
	pthread_mutex_unlock(&remote->lock);
	return request;
}

/* One request a turn, so that a stream of them cannot hold up sampling. */
static void serve(void *context)
{
	struct api_remote *remote = context;
	struct api_request *request;
	eventfd_t count;

	if (eventfd_read(remote->doorbell, &count))
		return;
	request = take_next(remote);
	if (request)
		api_route(request);
}

bool api_remote_hand_over(struct api_request *request)
{
	struct api_remote *remote = request->remote;
	bool taken;

	pthread_mutex_lock(&remote->lock);
	taken = !remote->closed;
	if (taken) {
		api_defer(request);
		STAILQ_INSERT_TAIL(&remote->waiting, request, queue);
		eventfd_write(remote->doorbell, 1);
	}
	pthread_mutex_unlock(&remote->lock);
	if (!taken)
		refuse_as_closed(request);
	return taken;
}

void api_remote_hand_back(struct api_request *request)
{
	int wake_fd = request->remote->wake_fd;

	/* From here on the listener's thread may free it. */
	MHD_resume_connection(request->connection);
	eventfd_write(wake_fd, 1);
}

struct api_request *api_remote_begin(struct api_remote *remote, const struct token_holder *holder,
				     struct MHD_Connection *connection, const char *method,
				     const char *path)
{
	struct api_request *request = calloc(1, sizeof(*request));

	if (!request)
		return NULL;
	request->remote = remote;
	request->token = *holder;
	request->token_peer = (struct api_peer){
		.fd = -1,
		.credentials = { .uid = holder->uid, .gid = holder->gid },
		.administrator = holder->role == TOKEN_ADMIN,
	};
	api_request_begin(request, remote->api, &request->token_peer, connection, method, path);
	return request;
}

const char *api_token_name(const struct api_request *request)
{
	return request->remote ? request->token.name : NULL;
}

struct api_remote *api_remote_new(struct api *api, struct loop *loop, int wake_fd)
{
	struct api_remote *remote = calloc(1, sizeof(*remote));

	if (!remote)
		return NULL;
	remote->api = api;
	remote->wake_fd = wake_fd;
	pthread_mutex_init(&remote->lock, NULL);
	STAILQ_INIT(&remote->waiting);
	remote->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (remote->doorbell >= 0)
		remote->source = loop_add(loop, remote->doorbell, serve, remote);
	if (remote->source)
		return remote;
	api_remote_free(remote);
	return NULL;
}

void api_remote_close(struct api_remote *remote)
{
	struct api_request *request;

	if (!remote)
		return;
	pthread_mutex_lock(&remote->lock);
	remote->closed = true;
	pthread_mutex_unlock(&remote->lock);
	while ((request = take_next(remote)))
		refuse_as_closed(request);
}

void api_remote_free(struct api_remote *remote)
{
	if (!remote)
		return;
	loop_remove(remote->source);
	if (remote->doorbell >= 0)
		close(remote->doorbell);
	free(remote);
}
