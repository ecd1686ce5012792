/* SPDX-License-Identifier: MIT */
/* A connection to one agent: this host's on its socket, or another's with TLS and a token. */
#ifndef ATRACE_COLLECT_LINK_H
#define ATRACE_COLLECT_LINK_H

#include "atrace/collect/hostlist.h"
#include "atrace/collect/store/http.h"

#define DEFAULT_PORT 9477
#define ADDRESS_SIZE (HOST_NAME_SIZE + 8)

struct link {
	char address[ADDRESS_SIZE]; /* HOST:PORT, or "" for this host's socket */
	struct http http;
	struct curl_slist *headers;
	char *body;
	int run_dir;
	int64_t timeout_ms;
	/* Of the last exchange, on our clock; 0 for what it did not come to. */
	int64_t sent_ns, answered_ns;
};

/* This host's own name, with no port, means its socket. */
void link_address(const char *host, int port, char address[ADDRESS_SIZE]);

/* @link must not move. Call link_close() whatever it returns. */
int link_open(struct link *link, const char *address, struct problem *problem);
void link_close(struct link *link);

/* For a request that runs beside others: these go before and after libcurl's part. */
void link_prepare(struct link *link, const char *method, const char *path, const json_t *body,
		  int64_t timeout_ms);
json_t *link_conclude(struct link *link, CURLcode result, struct problem *problem);
/* All of that, for one by itself. Returns the reply to a success, else NULL. */
json_t *link_call(struct link *link, const char *method, const char *path, const json_t *body,
		  struct problem *problem);

/* Appends the folder that an XDG @variable names, or else @fallback in the home folder. */
void append_user_folder(struct text *path, const char *variable, const char *fallback);

#endif
