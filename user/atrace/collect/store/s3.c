// SPDX-License-Identifier: MIT
#include <errno.h>
#include <nettle/base64.h>
#include <nettle/md5.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "atrace/collect/store/http.h"
#include "atrace/collect/store/s3_settings.h"
#include "atrace/collect/store/store.h"
#include "atrace/model/memory.h"

#define PART_SIZE ((off_t)16 << 20)
#define MAX_PARTS 10000
#define ATTEMPTS 3
#define RETRY_DELAY_US 200000
/* A signature from the future is refused, so allow for a clock that is ahead. */
#define BACKDATE_S 300
#define LIFETIME_S (3600 + BACKDATE_S)

struct s3 {
	struct store store;
	struct s3_signer signer;
	struct http http;
	char bucket[STORE_KEY_SIZE], prefix[STORE_KEY_SIZE]; /* "" or ends with a slash */
	char etag[128]; /* of the last reply */
};

struct call {
	const char *method;
	const char *key; /* NULL for the bucket */
	const char *query;
	const char *body;
	size_t size;
};

static void sign(struct s3 *s3, const struct call *call, struct text *url)
{
	struct text path = { 0 };

	text_printf(&path, "/%s", s3->bucket);
	if (call->key)
		text_printf(&path, "/%s%s", s3->prefix, call->key);
	s3_sign(&s3->signer,
		&(struct s3_request){ call->method, whole_text(&path), call->query ?: "",
				      time(NULL) - BACKDATE_S, LIFETIME_S },
		url);
	text_free(&path);
}

/* Appends the text of the next such element, and steps past it. */
static bool take_element(const char **xml, const char *name, struct text *out)
{
	const char *start;
	char tag[32];

	snprintf(tag, sizeof(tag), "<%s>", name);
	start = strstr(*xml, tag);
	if (!start)
		return false;
	start += strlen(tag);
	*xml = strchrnul(start, '<');
	text_append_bytes(out, start, *xml - start);
	return true;
}

static size_t take_header(char *line, size_t size, size_t count, void *context)
{
	static const char name[] = "ETag:";
	size_t length = size * count;
	struct s3 *s3 = context;

	if (length > strlen(name) && !strncasecmp(line, name, strlen(name))) {
		snprintf(s3->etag, sizeof(s3->etag), "%.*s", (int)(length - strlen(name)),
			 line + strlen(name));
		s3->etag[strcspn(s3->etag, "\r\n")] = '\0';
	}
	return length;
}

/* Servers check this sum, where some take a SHA-256 on trust. */
static struct curl_slist *make_headers(const struct call *call)
{
	char header[64] = "Content-MD5: ";
	uint8_t digest[MD5_DIGEST_SIZE];
	struct curl_slist *headers;
	struct md5_ctx hash;

	if (!call->body)
		return NULL;
	md5_init(&hash);
	md5_update(&hash, call->size, (const uint8_t *)call->body);
	md5_digest(&hash, sizeof(digest), digest);
	base64_encode_raw(header + strlen(header), sizeof(digest), digest);
	headers = curl_slist_append(NULL, "Content-Type: application/octet-stream");
	return curl_slist_append(headers, header);
}

/* Returns 0, 1 for a failure that may pass, or -1. */
static int judge(struct s3 *s3, CURLcode result, struct problem *problem)
{
	const char *xml = whole_text(&s3->http.reply);
	long status = http_status(&s3->http);
	struct text code = { 0 };

	if (result) {
		fail(problem, "cannot reach the store: %s", http_error(&s3->http, result));
		return result == CURLE_OPERATION_TIMEDOUT ? -1 : 1;
	}
	/* Joining an upload's parts can fail after the status has been sent. */
	if (status / 100 == 2 && (*xml == '{' || !strstr(xml, "<Error>")))
		return 0;
	take_element(&xml, "Code", &code);
	fail(problem, "the store at %s/%s answers %ld %.60s", s3->signer.origin, s3->bucket, status,
	     whole_text(&code));
	text_free(&code);
	return status / 100 == 3 || (status / 100 == 4 && status != 429) ? -1 : 1;
}

static int perform(struct s3 *s3, const struct call *call, struct problem *problem)
{
	struct curl_slist *headers = make_headers(call);
	struct text url = { 0 };
	int ret = 1;

	sign(s3, call, &url);
	curl_easy_setopt(s3->http.curl, CURLOPT_HTTPHEADER, headers);
	for (int attempt = 0; ret > 0 && attempt < ATTEMPTS; attempt++) {
		if (attempt)
			usleep(attempt * RETRY_DELAY_US);
		http_prepare(&s3->http, call->method, whole_text(&url), call->body, call->size);
		ret = judge(s3, curl_easy_perform(s3->http.curl), problem);
	}
	curl_easy_setopt(s3->http.curl, CURLOPT_HTTPHEADER, NULL);
	curl_slist_free_all(headers);
	text_free(&url);
	return ret ? -1 : 0;
}

/* Leaves in @token where the next page starts, or nothing after the last. */
static void take_page(struct s3 *s3, json_t *keys, struct text *token)
{
	const char *page = whole_text(&s3->http.reply), *xml = page;
	struct text key = { 0 };

	for (; take_element(&xml, "Key", &key); text_clear(&key)) {
		if (!strncmp(whole_text(&key), s3->prefix, strlen(s3->prefix)))
			json_array_append_new(keys, json_string(key.data + strlen(s3->prefix)));
	}
	text_free(&key);
	text_clear(token);
	if (strstr(page, "<IsTruncated>true"))
		take_element(&page, "NextContinuationToken", token);
}

static int s3_list(struct store *store, const char *prefix, json_t *keys, struct problem *problem)
{
	struct text query = { 0 }, token = { 0 };
	struct s3 *s3 = (struct s3 *)store;
	int ret;

	do {
		text_clear(&query);
		if (token.length) {
			text_append(&query, "continuation-token=");
			s3_encode(&query, whole_text(&token));
			text_append_char(&query, '&');
		}
		text_append(&query, "list-type=2&prefix=");
		s3_encode(&query, s3->prefix);
		s3_encode(&query, prefix);
		ret = perform(s3, &(struct call){ "GET", .query = whole_text(&query) }, problem);
		if (!ret)
			take_page(s3, keys, &token);
	} while (!ret && token.length);
	text_free(&token);
	text_free(&query);
	return ret;
}

static int s3_get(struct store *store, const char *key, struct text *data, struct problem *problem)
{
	struct s3 *s3 = (struct s3 *)store;

	if (perform(s3, &(struct call){ "GET", .key = key }, problem))
		return -1;
	text_append_text(data, &s3->http.reply);
	return 0;
}

static int put_range(struct s3 *s3, struct call call, int fd, off_t at, struct problem *problem)
{
	char *body = allocate(call.size + 1, 1);
	int ret;

	call.body = body;
	errno = ENODATA;
	if (pread(fd, body, call.size, at) != (ssize_t)call.size)
		ret = fail(problem, "cannot read %s from the spool: %s", call.key, strerror(errno));
	else
		ret = perform(s3, &call, problem);
	free(body);
	return ret;
}

/* @upload is the query that names the upload. */
static int put_parts(struct s3 *s3, const char *key, const char *upload, int fd, off_t size,
		     struct problem *problem)
{
	off_t part_size = MAX(PART_SIZE, size / MAX_PARTS + 1);
	struct text query = { 0 }, parts = { 0 };
	int ret = 0, number = 1;

	text_append(&parts, "<CompleteMultipartUpload>");
	for (off_t at = 0; !ret && at < size; at += part_size, number++) {
		text_clear(&query);
		text_printf(&query, "partNumber=%d&%s", number, upload);
		ret = put_range(s3,
				(struct call){ "PUT", key, whole_text(&query),
					       .size = MIN(part_size, size - at) },
				fd, at, problem);
		text_printf(&parts, "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>",
			    number, s3->etag + strspn(s3->etag, " \t"));
	}
	text_append(&parts, "</CompleteMultipartUpload>");
	if (!ret)
		ret = perform(
			s3, &(struct call){ "POST", key, upload, whole_text(&parts), parts.length },
			problem);
	text_free(&parts);
	text_free(&query);
	return ret;
}

static int put_large(struct s3 *s3, const char *key, int fd, off_t size, struct problem *problem)
{
	struct text id = { 0 }, upload = { 0 };
	struct problem ignored;
	const char *xml;
	int ret;

	if (perform(s3, &(struct call){ "POST", key, "uploads=", "", 0 }, problem))
		return -1;
	xml = whole_text(&s3->http.reply);
	if (!take_element(&xml, "UploadId", &id))
		return fail(problem, "the store does not take uploads in parts");
	text_append(&upload, "uploadId=");
	s3_encode(&upload, whole_text(&id));
	ret = put_parts(s3, key, whole_text(&upload), fd, size, problem);
	if (ret)
		perform(s3, &(struct call){ "DELETE", key, .query = whole_text(&upload) },
			&ignored);
	text_free(&upload);
	text_free(&id);
	return ret;
}

static int s3_put(struct store *store, const char *key, int fd, struct problem *problem)
{
	struct s3 *s3 = (struct s3 *)store;
	struct stat status;

	if (fstat(fd, &status))
		return fail(problem, "cannot read %s from the spool: %s", key, strerror(errno));
	if (status.st_size > PART_SIZE)
		return put_large(s3, key, fd, status.st_size, problem);
	return put_range(s3, (struct call){ "PUT", key, .size = status.st_size }, fd, 0, problem);
}

static int s3_remove(struct store *store, const char *key, struct problem *problem)
{
	return perform((struct s3 *)store, &(struct call){ "DELETE", .key = key }, problem);
}

static void s3_locate(struct store *store, const char *key, struct text *out)
{
	sign((struct s3 *)store, &(struct call){ "GET", .key = key }, out);
}

static void s3_close(struct store *store)
{
	struct s3 *s3 = (struct s3 *)store;

	http_close(&s3->http);
	explicit_bzero(&s3->signer, sizeof(s3->signer));
	free(s3);
}

static void split_location(struct s3 *s3, const char *location)
{
	const char *bucket = location + strlen("s3://"), *prefix = strchrnul(bucket, '/');
	int length;

	snprintf(s3->bucket, sizeof(s3->bucket), "%.*s", (int)(prefix - bucket), bucket);
	prefix += strspn(prefix, "/");
	for (length = (int)strlen(prefix); length && prefix[length - 1] == '/';)
		length--;
	snprintf(s3->prefix, sizeof(s3->prefix), "%.*s%s", length, prefix, length ? "/" : "");
}

struct store *s3_store_open(const json_t *settings, struct problem *problem)
{
	static const struct store_operations operations = {
		s3_list, s3_get, s3_put, s3_remove, s3_locate, s3_close,
	};
	struct s3 *s3 = allocate(1, sizeof(*s3));

	s3->store = (struct store){ &operations, settings };
	split_location(s3, json_member_text(settings, "location"));
	http_open(&s3->http, json_member_text(settings, "authority"));
	curl_easy_setopt(s3->http.curl, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(s3->http.curl, CURLOPT_HEADERDATA, s3);
	if (!s3_signer_configure(&s3->signer, settings, problem))
		return &s3->store;
	s3_close(&s3->store);
	return NULL;
}
