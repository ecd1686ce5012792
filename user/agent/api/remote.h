/* SPDX-License-Identifier: MIT */
/* Carries requests from the network listener's thread to their handlers on the loop. */
#ifndef AGENT_API_REMOTE_H
#define AGENT_API_REMOTE_H

#include <microhttpd.h>

#include "agent/loop.h"
#include "agent/tokens.h"

struct api;
struct api_request;
struct api_remote;

/* These three are for the loop. Each reply writes to the eventfd @wake_fd. NULL if out of memory. */
struct api_remote *api_remote_new(struct api *api, struct loop *loop, int wake_fd);
/* Refuses the requests that wait, and all later ones. Both accept NULL. */
void api_remote_close(struct api_remote *remote);
/* Only after the listener's thread has ended. */
void api_remote_free(struct api_remote *remote);

/* The rest are for that thread, whose daemon must allow suspending. NULL if out of memory. */
struct api_request *api_remote_begin(struct api_remote *remote, const struct token_holder *holder,
				     struct MHD_Connection *connection, const char *method,
				     const char *path);
/* Queues the reply if there is one yet, as there is to a request that is too large. */
enum MHD_Result api_request_answer(struct api_request *request);
/* Takes each later call of the library's handler. */
enum MHD_Result api_request_continue(struct api_request *request, const char *upload,
				     size_t *upload_size);
void api_request_free(struct api_request *request);

#endif
