// SPDX-License-Identifier: MIT
#include "atrace/collect/store/s3_sign.h"

#include <ctype.h>
#include <nettle/hmac.h>
#include <nettle/sha2.h>
#include <stdio.h>

#include "atrace/model/memory.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

static void encode_except(struct text *out, const char *value, const char *kept)
{
	for (const unsigned char *byte = (const unsigned char *)value; *byte; byte++) {
		if ((isascii(*byte) && isalnum(*byte)) || strchr(kept, *byte))
			text_append_char(out, (char)*byte);
		else
			text_printf(out, "%%%02X", *byte);
	}
}

void s3_encode(struct text *out, const char *value)
{
	encode_except(out, value, "-._~");
}

static void append_hex(struct text *out, const uint8_t digest[SHA256_DIGEST_SIZE])
{
	for (int i = 0; i < SHA256_DIGEST_SIZE; i++)
		text_printf(out, "%02x", digest[i]);
}

static void hmac(uint8_t digest[SHA256_DIGEST_SIZE], const void *key, size_t key_size,
		 const char *data, size_t size)
{
	struct hmac_sha256_ctx context;

	hmac_sha256_set_key(&context, key_size, key);
	hmac_sha256_update(&context, size, (const uint8_t *)data);
	hmac_sha256_digest(&context, SHA256_DIGEST_SIZE, digest);
}

/* The key is the secret, hashed with each part of the scope in turn. */
static void append_signature(struct text *out, const struct s3_signer *signer, const char *scope,
			     struct text *message)
{
	char secret[sizeof(signer->secret_key) + sizeof("AWS4")];
	size_t length = strcspn(scope, "/");
	uint8_t key[SHA256_DIGEST_SIZE];

	snprintf(secret, sizeof(secret), "AWS4%s", signer->secret_key);
	hmac(key, secret, strlen(secret), scope, length);
	while (scope[length]) {
		scope += length + 1;
		length = strcspn(scope, "/");
		hmac(key, key, sizeof(key), scope, length);
	}
	hmac(key, key, sizeof(key), whole_text(message), message->length);
	append_hex(out, key);
}

static void append_query(struct text *out, const struct s3_signer *signer,
			 const struct s3_request *request, const char *scope, const char *moment)
{
	text_append(out, "X-Amz-Algorithm=" ALGORITHM "&X-Amz-Credential=");
	s3_encode(out, signer->access_key);
	s3_encode(out, "/");
	s3_encode(out, scope);
	text_printf(out, "&X-Amz-Date=%s&X-Amz-Expires=%d", moment, request->lifetime_s);
	if (signer->token[0]) {
		text_append(out, "&X-Amz-Security-Token=");
		s3_encode(out, signer->token);
	}
	text_printf(out, "&X-Amz-SignedHeaders=host%s%s", *request->query ? "&" : "",
		    request->query);
}

void s3_sign(const struct s3_signer *signer, const struct s3_request *request, struct text *url)
{
	struct text path = { 0 }, query = { 0 }, message = { 0 };
	uint8_t digest[SHA256_DIGEST_SIZE];
	char moment[32], scope[128];
	struct sha256_ctx hash;
	struct tm parts;

	strftime(moment, sizeof(moment), "%Y%m%dT%H%M%SZ", gmtime_r(&request->time, &parts));
	snprintf(scope, sizeof(scope), "%.8s/%s/s3/aws4_request", moment, signer->region);
	encode_except(&path, request->path, "-._~/");
	append_query(&query, signer, request, scope, moment);

	text_printf(&message, "%s\n%s\n%s\nhost:%s\n\nhost\nUNSIGNED-PAYLOAD", request->method,
		    whole_text(&path), whole_text(&query), strrchr(signer->origin, '/') + 1);
	sha256_init(&hash);
	sha256_update(&hash, message.length, (const uint8_t *)whole_text(&message));
	sha256_digest(&hash, sizeof(digest), digest);
	text_clear(&message);
	text_printf(&message, ALGORITHM "\n%s\n%s\n", moment, scope);
	append_hex(&message, digest);

	text_printf(url, "%s%s?%s&X-Amz-Signature=", signer->origin, whole_text(&path),
		    whole_text(&query));
	append_signature(url, signer, scope, &message);
	text_free(&message);
	text_free(&query);
	text_free(&path);
}
