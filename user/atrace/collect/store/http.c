// SPDX-License-Identifier: MIT
#include "atrace/collect/store/http.h"

#include "atrace/collect/manifest.h"
#include "atrace/model/memory.h"

#define CONNECT_TIMEOUT_S 10L
#define STALL_TIMEOUT_S 60L

static size_t take_reply(char *data, size_t size, size_t count, void *context)
{
	struct text *reply = context;

	text_append_bytes(reply, data, size * count);
	return reply->failed || reply->length > MANIFEST_MAX_SIZE ? 0 : size * count;
}

void http_open(struct http *http, const char *authority)
{
	*http = (struct http){ .curl = curl_easy_init() };
	if (!http->curl)
		out_of_memory();
	curl_easy_setopt(http->curl, CURLOPT_ERRORBUFFER, http->error);
	curl_easy_setopt(http->curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(http->curl, CURLOPT_USERAGENT, "atrace/" ASICMON_VERSION);
	curl_easy_setopt(http->curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	curl_easy_setopt(http->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(http->curl, CURLOPT_LOW_SPEED_TIME, STALL_TIMEOUT_S);
	if (*authority) {
		curl_easy_setopt(http->curl, CURLOPT_CAINFO, authority);
		curl_easy_setopt(http->curl, CURLOPT_CAPATH, NULL);
	}
}

void http_close(struct http *http)
{
	curl_easy_cleanup(http->curl);
	text_free(&http->reply);
}

void http_prepare(struct http *http, const char *method, const char *url, const char *body,
		  size_t size)
{
	text_clear(&http->reply);
	curl_easy_setopt(http->curl, CURLOPT_URL, url);
	curl_easy_setopt(http->curl, CURLOPT_WRITEFUNCTION, take_reply);
	curl_easy_setopt(http->curl, CURLOPT_WRITEDATA, &http->reply);
	if (body) {
		curl_easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
		curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, body);
	} else {
		curl_easy_setopt(http->curl, CURLOPT_HTTPGET, 1L);
	}
	curl_easy_setopt(http->curl, CURLOPT_CUSTOMREQUEST, method);
}

long http_status(const struct http *http)
{
	long status = 0;

	curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

const char *http_error(const struct http *http, CURLcode result)
{
	return http->error[0] ? http->error : curl_easy_strerror(result);
}
