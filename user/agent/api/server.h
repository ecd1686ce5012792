/* SPDX-License-Identifier: MIT */
/* What the API's own files share. */
#ifndef AGENT_API_SERVER_H
#define AGENT_API_SERVER_H

#include <microhttpd.h>
#include <sys/queue.h>

#include "agent/loop.h"
#include "api.h"
#include "common/text.h"
#include "lib/clock.h"
#include "remote.h"

#define API_MAX_ROUTE_TABLES 24
#define API_MAX_ARGUMENTS 4
#define API_MAX_PATH_SIZE 512
#define API_MAX_BODY_SIZE 65536
/* For the whole of a request to arrive, and for the whole of a reply to be taken. */
#define API_REQUEST_TIME_NS (5 * NSEC_PER_SEC)
#define API_REPLY_TIME_NS (30 * NSEC_PER_SEC)

struct api {
	struct MHD_Daemon *daemon;
	struct loop_source *source;
	int run_dir;
	bool has_admin_group;
	gid_t admin_group;
	LIST_HEAD(, api_peer) peers;
	size_t table_count;
	struct {
		const struct api_route *routes;
		void *context;
		bool for_users;
	} tables[API_MAX_ROUTE_TABLES];
};

/* One connection. */
struct api_peer {
	LIST_ENTRY(api_peer) link;
	int fd;
	struct ucred credentials;
	bool administrator;
	uint64_t deadline_ns; /* when we hang up */
};

struct api_request {
	struct api *api;
	struct api_peer *peer;
	struct MHD_Connection *connection;
	const char *method;
	char path[API_MAX_PATH_SIZE];
	char segments[API_MAX_PATH_SIZE]; /* a copy that @arguments point into */
	const char *arguments[API_MAX_ARGUMENTS];
	struct text upload;
	json_t *body;
	bool deferred;
	unsigned int status; /* 0 until it is answered */
	struct MHD_Response *response;
	/* Only for one from the network. */
	struct api_remote *remote;
	STAILQ_ENTRY(api_request) queue;
	struct token_holder token;
	struct api_peer token_peer;
};

void api_request_begin(struct api_request *request, struct api *api, struct api_peer *peer,
		       struct MHD_Connection *connection, const char *method, const char *path);
/* If this is true, @request is the loop's and must not be touched. Else it has been refused. */
bool api_remote_hand_over(struct api_request *request);
void api_remote_hand_back(struct api_request *request);

void api_track_peer(void *api, struct MHD_Connection *connection, void **peer,
		    enum MHD_ConnectionNotificationCode what);
/* Hangs up on those whose time is over, and returns the next deadline. */
uint64_t api_expire_peers(struct api *api);

enum MHD_Result api_receive(void *api, struct MHD_Connection *connection, const char *path,
			    const char *method, const char *version, const char *upload,
			    size_t *upload_size, void **state);
void api_complete(void *api, struct MHD_Connection *connection, void **state,
		  enum MHD_RequestTerminationCode why);

/* Passes a request that has arrived whole to its handler, or refuses it. */
void api_route(struct api_request *request);

struct ini_file;
int api_configure(struct api *api, struct ini_file *config);

#endif
