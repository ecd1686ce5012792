// SPDX-License-Identifier: MIT
#include "atrace/collect/store/s3_settings.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/array.h"
#include "common/ini_file.h"

#define SECRET(name, variable, member) \
	{ \
		name, variable, offsetof(struct s3_signer, member), \
			sizeof(((struct s3_signer *)0)->member) \
	}

static const struct {
	const char *key, *variable;
	size_t offset, size;
} secrets[] = {
	SECRET("aws_access_key_id", "AWS_ACCESS_KEY_ID", access_key),
	SECRET("aws_secret_access_key", "AWS_SECRET_ACCESS_KEY", secret_key),
	SECRET("aws_session_token", "AWS_SESSION_TOKEN", token),
};

static void take_secret(struct s3_signer *signer, size_t which, const char *value)
{
	snprintf((char *)signer + secrets[which].offset, secrets[which].size, "%s", value ?: "");
}

/* Not ini_file_apply(), whose messages quote the values. */
static void take_section(struct s3_signer *signer, const struct ini_section *section)
{
	for (const struct ini_entry *entry = section->entries; entry; entry = entry->next) {
		for (size_t i = 0; i < ARRAY_SIZE(secrets); i++) {
			if (!strcasecmp(entry->key, secrets[i].key))
				take_secret(signer, i, entry->value);
		}
	}
}

static int read_keys(struct s3_signer *signer, const char *path, struct problem *problem)
{
	struct text text = { 0 };
	int err = ini_file_read(path, &text);
	struct ini_file file;
	struct stat status;

	ini_file_parse(&file, path, &text);
	for (const struct ini_section *section = file.sections; section; section = section->next) {
		if (!strcmp(section->name, "default"))
			take_section(signer, section);
	}
	ini_file_free(&file);
	text_free(&text);
	if (err)
		return fail(problem, "cannot read the store's keys in %s: %s", path,
			    strerror(-err));
	if (stat(path, &status) || status.st_mode & (S_IRWXG | S_IRWXO))
		return fail(problem, "the store's keys are open to other users; run chmod 600 %s",
			    path);
	if (!signer->access_key[0] || !signer->secret_key[0])
		return fail(problem,
			    "%s needs aws_access_key_id and aws_secret_access_key under [default]",
			    path);
	return 0;
}

/* The signature covers the Host header, in which libcurl leaves out a default port. */
static int take_origin(struct s3_signer *signer, const char *endpoint)
{
	char *scheme = NULL, *host = NULL, *port = NULL, *path = NULL;
	CURLU *url = curl_url();
	bool good = !curl_url_set(url, CURLUPART_URL, endpoint, 0) &&
		    !curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) &&
		    !curl_url_get(url, CURLUPART_HOST, &host, 0) &&
		    !curl_url_get(url, CURLUPART_PATH, &path, 0) && !strcmp(path, "/") &&
		    (!strcmp(scheme, "http") || !strcmp(scheme, "https"));

	if (good) {
		curl_url_get(url, CURLUPART_PORT, &port, CURLU_NO_DEFAULT_PORT);
		snprintf(signer->origin, sizeof(signer->origin), "%s://%s%s%s", scheme, host,
			 port ? ":" : "", port ?: "");
	}
	curl_free(scheme);
	curl_free(host);
	curl_free(port);
	curl_free(path);
	curl_url_cleanup(url);
	return good ? 0 : -1;
}

int s3_signer_configure(struct s3_signer *signer, const json_t *settings, struct problem *problem)
{
	const char *endpoint = json_member_text(settings, "endpoint");
	const char *region = json_member_text(settings, "region");
	const char *keys = json_member_text(settings, "keys");

	snprintf(signer->region, sizeof(signer->region), "%s", *region ? region : "us-east-1");
	if (take_origin(signer, endpoint))
		return fail(problem,
			    "the store's endpoint must be like https://HOST[:PORT], not '%s'",
			    endpoint);
	if (*keys)
		return read_keys(signer, keys, problem);
	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
		take_secret(signer, i, getenv(secrets[i].variable));
	if (!signer->access_key[0] || !signer->secret_key[0])
		return fail(problem, "reading S3 directly needs AWS_ACCESS_KEY_ID and "
				     "AWS_SECRET_ACCESS_KEY");
	return 0;
}
