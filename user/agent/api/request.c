// SPDX-License-Identifier: MIT
/* A request's life: its body arrives, it is answered, and it is freed. */
#include <stdio.h>
#include <stdlib.h>

#include "common/json_value.h"
#include "server.h"

static struct MHD_Response *json_response(json_t *body)
{
	char *text = body ? json_dumps(body, JSON_REAL_PRECISION(15)) : NULL;
	struct MHD_Response *response;

	json_decref(body);
	if (!text)
		return NULL;
	response = MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);
	if (response)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
	else
		free(text);
	return response;
}

void api_reply(struct api_request *request, enum api_status status, json_t *body)
{
	request->status = status;
	request->response = json_response(body);
	request->peer->deadline_ns = monotonic_ns() + API_REPLY_TIME_NS;
	if (request->deferred && request->remote) {
		api_remote_hand_back(request);
	} else if (request->deferred) {
		MHD_resume_connection(request->connection);
		loop_set_deadline(request->api->source, 0);
	}
}

void api_refuse(struct api_request *request, enum api_status status, const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	api_reply(request, status, json_pack("{s:o}", "error", json_any_string(message)));
}

void api_defer(struct api_request *request)
{
	if (request->deferred)
		return;
	request->deferred = true;
	request->peer->deadline_ns = LOOP_NEVER;
	MHD_suspend_connection(request->connection);
}

const char *api_query(const struct api_request *request, const char *key)
{
	return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, key);
}

json_t *api_body(const struct api_request *request)
{
	return request->body;
}

void api_request_begin(struct api_request *request, struct api *api, struct api_peer *peer,
		       struct MHD_Connection *connection, const char *method, const char *path)
{
	const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
							 MHD_HTTP_HEADER_CONTENT_LENGTH);

	request->api = api;
	request->peer = peer;
	request->connection = connection;
	request->method = method;
	if (snprintf(request->path, sizeof(request->path), "%s", path) >= API_MAX_PATH_SIZE)
		api_refuse(request, API_TOO_LARGE, "the path is over %d bytes",
			   API_MAX_PATH_SIZE - 1);
	else if (length && strtoull(length, NULL, 10) > API_MAX_BODY_SIZE)
		api_refuse(request, API_TOO_LARGE, "the body is over %d bytes", API_MAX_BODY_SIZE);
}

/* Refuses the request if its body is not a JSON object. */
static bool parse_body(struct api_request *request)
{
	const struct text *upload = &request->upload;
	json_error_t error = { 0 };

	request->body = upload->length ? json_loadb(upload->data, upload->length,
						    JSON_REJECT_DUPLICATES, &error) :
					 json_object();
	if (!json_is_object(request->body))
		api_refuse(request, API_BAD_REQUEST, "the body is not a JSON object%s%s",
			   request->body ? "" : ": ", request->body ? "" : error.text);
	return !request->status;
}

enum MHD_Result api_request_answer(struct api_request *request)
{
	if (!request->status)
		return MHD_YES;
	if (!request->response)
		return MHD_NO;
	return MHD_queue_response(request->connection, request->status, request->response);
}

enum MHD_Result api_request_continue(struct api_request *request, const char *upload,
				     size_t *upload_size)
{
	if (*upload_size) {
		/* No reply can be queued in mid-body, so one that is too long is cut off. */
		if (request->upload.length + *upload_size > API_MAX_BODY_SIZE)
			return MHD_NO;
		text_append_bytes(&request->upload, upload, *upload_size);
		*upload_size = 0;
		return request->upload.failed ? MHD_NO : MHD_YES;
	}
	if (!request->status && parse_body(request)) {
		if (!request->remote)
			api_route(request);
		else if (api_remote_hand_over(request))
			return MHD_YES;
	}
	return api_request_answer(request);
}

/* The library calls with the headers, with each piece of the body, then with nothing. */
enum MHD_Result api_receive(void *api, struct MHD_Connection *connection, const char *path,
			    const char *method, const char *version, const char *upload,
			    size_t *upload_size, void **state)
{
	struct api_peer *peer;

	(void)version;
	if (*state)
		return api_request_continue(*state, upload, upload_size);
	peer = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		       ->socket_context;
	*state = peer ? calloc(1, sizeof(struct api_request)) : NULL;
	if (!*state)
		return MHD_NO;
	api_request_begin(*state, api, peer, connection, method, path);
	return api_request_answer(*state);
}

void api_request_free(struct api_request *request)
{
	if (request->response)
		MHD_destroy_response(request->response);
	json_decref(request->body);
	text_free(&request->upload);
	free(request);
}

void api_complete(void *api, struct MHD_Connection *connection, void **state,
		  enum MHD_RequestTerminationCode why)
{
	struct api_request *request = *state;

	(void)api, (void)connection, (void)why;
	if (!request)
		return;
	request->peer->deadline_ns = monotonic_ns() + API_REQUEST_TIME_NS;
	api_request_free(request);
	*state = NULL;
}
