/* SPDX-License-Identifier: MIT */
/* What every use of libcurl here has in common. */
#ifndef ATRACE_COLLECT_HTTP_H
#define ATRACE_COLLECT_HTTP_H

#include <curl/curl.h>

#include "common/text.h"

struct http {
	CURL *curl;
	struct text reply;
	char error[CURL_ERROR_SIZE];
};

/* @http must not move. @authority is a file of trusted certificates, or "" for the system's. */
void http_open(struct http *http, const char *authority);
void http_close(struct http *http);
/* Sets up the next request, on the same connection. @body, which may be NULL, is not copied. */
void http_prepare(struct http *http, const char *method, const char *url, const char *body,
		  size_t size);
long http_status(const struct http *http);
const char *http_error(const struct http *http, CURLcode result);

#endif
