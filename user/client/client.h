/* SPDX-License-Identifier: MIT */
/*
 * Calls the agent's management API. One HTTP/1.0 exchange on a Unix socket does
 * not justify loading libcurl and its TLS libraries into every command.
 */
#ifndef CLIENT_CLIENT_H
#define CLIENT_CLIENT_H

#include <jansson.h>

#include "common/text.h"

#define CLIENT_TIMEOUT_MS 10000

/*
 * Returns the HTTP status and its @reply, which the caller releases, or -errno:
 * -ECONNREFUSED if no agent runs. Prints nothing. @body may be NULL.
 */
int client_exchange(const char *method, const char *path, const json_t *body, int timeout_ms,
		    json_t **reply);
/* The same for a command: returns the reply to a success, or says why not and returns NULL. */
json_t *client_call(const char *method, const char *path, const json_t *body, int timeout_ms);

/* Appends @word so that it stays one segment of a path, or one value of a query. */
void client_append_encoded(struct text *path, const char *word);

#endif
