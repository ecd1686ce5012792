// SPDX-License-Identifier: MIT
/* Finds a request's handler, and decides whether the caller may use it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/log.h"
#include "server.h"

#define LOGGED_BODY_LENGTH 400

static int add_table(struct api *api, const struct api_route *routes, void *context, bool for_users)
{
	if (api->table_count == API_MAX_ROUTE_TABLES) {
		log_error("the API has more than %d route tables", API_MAX_ROUTE_TABLES);
		return -ENOSPC;
	}
	api->tables[api->table_count].routes = routes;
	api->tables[api->table_count].for_users = for_users;
	api->tables[api->table_count++].context = context;
	return 0;
}

int api_add_routes(struct api *api, const struct api_route *routes, void *context)
{
	return add_table(api, routes, context, false);
}

int api_add_user_routes(struct api *api, const struct api_route *routes, void *context)
{
	return add_table(api, routes, context, true);
}

const char *api_argument(const struct api_request *request, size_t index)
{
	return request->arguments[index];
}

static bool match_path(struct api_request *request, const char *pattern)
{
	const char *path = request->path;
	size_t count = 0;

	for (; *pattern; pattern++) {
		size_t length = strcspn(path, "/");
		char *argument = request->segments + (path - request->path);

		if (*pattern != '*') {
			if (*path++ != *pattern)
				return false;
			continue;
		}
		if (!length || count == API_MAX_ARGUMENTS)
			return false;
		memcpy(argument, path, length);
		argument[length] = '\0';
		request->arguments[count++] = argument;
		path += length;
	}
	return !*path;
}

static void log_change(const struct api_request *request, bool with_body)
{
	char *body = with_body && json_object_size(request->body) ?
			     json_dumps(request->body, JSON_COMPACT) :
			     NULL;
	const struct ucred *peer = api_peer(request);
	char who[TOKEN_NAME_SIZE + 16];

	if (request->remote)
		snprintf(who, sizeof(who), "token %s", api_token_name(request));
	else
		snprintf(who, sizeof(who), "pid %d", peer->pid);
	log_info("uid %u (%s) asks: %s %s%s%.*s", peer->uid, who, request->method, request->path,
		 body ? " " : "", LOGGED_BODY_LENGTH, body ?: "");
	free(body);
}

static void call(struct api_request *request, const struct api_route *route, void *context,
		 bool for_users)
{
	if (request->remote && !for_users) {
		api_refuse(request, API_FORBIDDEN, "%s is served only on the host's own socket",
			   request->path);
		return;
	}
	if (strcmp(route->method, MHD_HTTP_METHOD_GET) != 0) {
		if (!for_users && !api_from_administrator(request)) {
			api_refuse(request, API_FORBIDDEN,
				   "only root and the agent's administrators may change anything");
			return;
		}
		/* What a user puts in the store is theirs alone. */
		log_change(request, !for_users || strcmp(route->method, MHD_HTTP_METHOD_PUT) != 0);
	}
	route->handle(request, context);
}

void api_route(struct api_request *request)
{
	const struct api *api = request->api;
	const char *other_method = NULL;

	for (size_t i = 0; i < api->table_count; i++) {
		for (const struct api_route *route = api->tables[i].routes; route->path; route++) {
			if (!match_path(request, route->path))
				continue;
			if (!strcmp(route->method, request->method)) {
				call(request, route, api->tables[i].context,
				     api->tables[i].for_users);
				return;
			}
			other_method = route->method;
		}
	}
	if (other_method)
		api_refuse(request, API_METHOD_NOT_ALLOWED, "%s takes %s", request->path,
			   other_method);
	else
		api_refuse(request, API_NOT_FOUND, "the API has no %s", request->path);
}
