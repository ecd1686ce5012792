/* SPDX-License-Identifier: MIT */
/*
 * The management API: HTTP and JSON on a Unix socket in the run directory.
 * Documentation/openapi.yaml is the contract. Handlers run on the agent's loop.
 */
#ifndef AGENT_API_H
#define AGENT_API_H

#include <stdbool.h>
#include <sys/socket.h>

#include "common/json_value.h"

enum api_status {
	API_OK = 200,
	API_BAD_REQUEST = 400,
	API_FORBIDDEN = 403,
	API_NOT_FOUND = 404,
	API_METHOD_NOT_ALLOWED = 405,
	API_CONFLICT = 409,
	API_TOO_LARGE = 413,
	API_FAILED = 500,
	API_UNAVAILABLE = 503,
};

struct api;
struct api_request;

/* Anyone may GET. Any other method is for administrators only, and is logged. */
struct api_route {
	const char *method;
	const char *path; /* a segment of "*" matches any one, and is an argument */
	/* Must call api_reply(), api_refuse() or api_defer(). */
	void (*handle)(struct api_request *request, void *context);
};

/* @routes ends with an empty one, and must outlive the API. Says why it fails. */
int api_add_routes(struct api *api, const struct api_route *routes, void *context);
/*
 * The same for routes whose handlers decide for themselves what each user may do. Any method
 * is open to any user, and only these routes are also served over TLS to the holders of tokens.
 */
int api_add_user_routes(struct api *api, const struct api_route *routes, void *context);

const char *api_argument(const struct api_request *request, size_t index);
/* NULL if absent. */
const char *api_query(const struct api_request *request, const char *key);
/* Always an object; an empty one if no body came. */
json_t *api_body(const struct api_request *request);
/* Over the network, the token's user with a pid of 0. */
const struct ucred *api_peer(const struct api_request *request);
/* NULL for a request from this host's socket. */
const char *api_token_name(const struct api_request *request);
bool api_from_administrator(const struct api_request *request);

/* These end the request. api_reply() takes over @body; NULL stands for out of memory. */
void api_reply(struct api_request *request, enum api_status status, json_t *body);
void api_refuse(struct api_request *request, enum api_status status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* The answer will come from a later callback, at the latest when the part stops. */
void api_defer(struct api_request *request);

#endif
