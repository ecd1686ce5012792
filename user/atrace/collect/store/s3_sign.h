/* SPDX-License-Identifier: MIT */
/*
 * AWS Signature Version 4, in the query string. libcurl can sign only headers, and owners, who have
 * no keys, need a URL; so every request is signed this one way.
 */
#ifndef ATRACE_COLLECT_S3_SIGN_H
#define ATRACE_COLLECT_S3_SIGN_H

#include <time.h>

#include "common/text.h"

struct s3_signer {
	char origin[320]; /* SCHEME://HOST[:PORT] */
	char region[64];
	char access_key[160], secret_key[160], token[4096];
};

struct s3_request {
	const char *method;
	const char *path;
	/* Encoded and sorted, with "=" after each key. Keys start in lower case. */
	const char *query;
	time_t time;
	int lifetime_s;
};

void s3_sign(const struct s3_signer *signer, const struct s3_request *request, struct text *url);
/* Appends a value of a query. */
void s3_encode(struct text *out, const char *value);

#endif
