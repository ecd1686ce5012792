// SPDX-License-Identifier: MIT
/* Who is at the other end of each connection, and how much they may hold. */
#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/config.h"
#include "common/parse.h"
#include "server.h"

#define MAX_CONNECTIONS_PER_USER 32
/* The rest are kept for administrators. */
#define MAX_UNPRIVILEGED_CONNECTIONS 192

static bool parse_group(const char *name, void *field)
{
	const struct group *group = getgrnam(name);
	int64_t number = group ? group->gr_gid : 0;
	struct api *api = field;

	api->has_admin_group = group || !parse_integer(name, 0, UINT32_MAX - 1, &number);
	api->admin_group = number;
	return api->has_admin_group;
}

static void describe_caller(struct api_request *request, void *context)
{
	(void)context;
	api_reply(request, API_OK,
		  json_pack("{s:I, s:b, s:o}", "uid", (json_int_t)api_peer(request)->uid,
			    "administrator", api_from_administrator(request), "token",
			    json_any_string(api_token_name(request))));
}

int api_configure(struct api *api, struct ini_file *config)
{
	static const struct ini_key keys[] = {
		{ "admin_group", INI_CUSTOM, .takes = "a group that exists, or a number",
		  .parse = parse_group },
		{ 0 },
	};
	static const struct api_route routes[] = {
		{ "GET", "/v1/caller", describe_caller },
		{ 0 },
	};

	return config_read(config, "api", keys, api) ?: api_add_user_routes(api, routes, NULL);
}

static bool has_supplementary_group(int fd, gid_t wanted)
{
	socklen_t size = 0;
	bool found = false;
	gid_t *groups;

	if (!getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) || errno != ERANGE)
		return false;
	groups = malloc(size);
	if (groups && !getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size)) {
		for (size_t i = 0; i < size / sizeof(*groups); i++)
			found |= groups[i] == wanted;
	}
	free(groups);
	return found;
}

static bool is_administrator(const struct api *api, const struct api_peer *peer)
{
	if (peer->credentials.uid == 0 || peer->credentials.uid == geteuid())
		return true;
	return api->has_admin_group && (peer->credentials.gid == api->admin_group ||
					has_supplementary_group(peer->fd, api->admin_group));
}

static bool over_limit(const struct api *api, const struct api_peer *newcomer)
{
	unsigned int same_user = 0, unprivileged = 0;
	const struct api_peer *peer;

	LIST_FOREACH(peer, &api->peers, link) {
		same_user += peer->credentials.uid == newcomer->credentials.uid;
		unprivileged += !peer->administrator;
	}
	return !newcomer->administrator && (same_user >= MAX_CONNECTIONS_PER_USER ||
					    unprivileged >= MAX_UNPRIVILEGED_CONNECTIONS);
}

static struct api_peer *admit(struct api *api, int fd)
{
	struct api_peer *peer = calloc(1, sizeof(*peer));
	socklen_t size = sizeof(peer->credentials);

	if (peer && !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer->credentials, &size)) {
		peer->fd = fd;
		peer->administrator = is_administrator(api, peer);
		peer->deadline_ns = monotonic_ns() + API_REQUEST_TIME_NS;
		if (!over_limit(api, peer)) {
			LIST_INSERT_HEAD(&api->peers, peer, link);
			return peer;
		}
	}
	free(peer);
	shutdown(fd, SHUT_RDWR);
	return NULL;
}

void api_track_peer(void *api, struct MHD_Connection *connection, void **peer,
		    enum MHD_ConnectionNotificationCode what)
{
	struct api_peer *leaving = *peer;

	if (what == MHD_CONNECTION_NOTIFY_STARTED) {
		*peer = admit(api,
			      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
				      ->connect_fd);
	} else if (leaving) {
		LIST_REMOVE(leaving, link);
		free(leaving);
	}
}

/* The library's own timeout is for idleness, which a trickle of bytes would defeat. */
uint64_t api_expire_peers(struct api *api)
{
	uint64_t now = monotonic_ns(), next = LOOP_NEVER;
	struct api_peer *peer;

	LIST_FOREACH(peer, &api->peers, link) {
		if (now >= peer->deadline_ns) {
			shutdown(peer->fd, SHUT_RDWR);
			peer->deadline_ns = LOOP_NEVER;
		}
		if (peer->deadline_ns < next)
			next = peer->deadline_ns;
	}
	return next;
}

const struct ucred *api_peer(const struct api_request *request)
{
	return &request->peer->credentials;
}

bool api_from_administrator(const struct api_request *request)
{
	return request->peer->administrator;
}
