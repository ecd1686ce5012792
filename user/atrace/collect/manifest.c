// SPDX-License-Identifier: MIT
#include "atrace/collect/manifest.h"

#include <stdlib.h>

#include "atrace/collect/files.h"
#include "common/collection_id.h"

#define NAME_ALPHABET "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-"
#define MAX_FILE_BYTES (INT64_C(1) << 42)
#define HOST_MAX_FILES 4096

bool is_stored_name(const char *name)
{
	size_t length = strspn(name, NAME_ALPHABET);

	return length && length < STORED_NAME_SIZE && !name[length] && name[0] != '.';
}

bool is_manifest_name(const char *name)
{
	return is_stored_name(name) && strcmp(strchrnul(name, '.'), MANIFEST_SUFFIX) == 0;
}

static bool is_within(const json_t *number, int64_t min, int64_t max)
{
	return json_is_integer(number) && json_integer_value(number) >= min &&
	       json_integer_value(number) <= max;
}

static const char *file_flaw(const json_t *file)
{
	const char *sum = json_member_text(file, "sha256");

	if (!is_stored_name(json_member_text(file, "name")))
		return "a file's name is not a plain one";
	if (strlen(sum) != SHA256_TEXT_SIZE - 1 || sum[strspn(sum, "0123456789abcdef")])
		return "a file has no SHA-256";
	if (!is_within(json_object_get(file, "bytes"), 0, MAX_FILE_BYTES))
		return "a file has no size";
	return NULL;
}

static const char *host_flaw(const json_t *host)
{
	const json_t *offset = json_object_get(host, "clock_offset_ns");
	const json_t *files = json_object_get(host, "files");
	const char *flaw = NULL;

	if (!*json_member_text(host, "name") || !json_is_array(files) ||
	    !json_is_array(json_object_get(host, "problems")))
		return "a host lacks its name, files or problems";
	if (json_array_size(files) > HOST_MAX_FILES)
		return "a host has too many files";
	if (offset && !is_within(offset, -MAX_CLOCK_OFFSET_NS, MAX_CLOCK_OFFSET_NS))
		return "a clock is off by over a day";
	for (size_t i = 0; !flaw && i < json_array_size(files); i++)
		flaw = file_flaw(json_array_get(files, i));
	return flaw;
}

int manifest_check(const json_t *manifest, struct problem *problem)
{
	const json_t *hosts = json_object_get(manifest, "hosts");
	int64_t version = json_member_integer(manifest, "version");
	const char *flaw = NULL;

	if (version > MANIFEST_VERSION)
		return refuse(problem, PROBLEM_CONFLICT,
			      "a newer release wrote its manifest (version %lld)",
			      (long long)version);
	if (version < 1 || collection_id_time(json_member_text(manifest, "id")) < 0 ||
	    !json_is_array(hosts) || !json_is_object(json_object_get(manifest, "request")) ||
	    !is_within(json_object_get(manifest, "host_count"), 1, INT32_MAX))
		flaw = "it lacks its version, id, request, host_count or hosts";
	for (size_t i = 0; !flaw && i < json_array_size(hosts); i++)
		flaw = host_flaw(json_array_get(hosts, i));
	return flaw ? refuse(problem, PROBLEM_INVALID, "its manifest is damaged: %s", flaw) : 0;
}

json_t *manifest_parse(const char *text, size_t length, struct problem *problem)
{
	json_error_t error;
	json_t *manifest = json_loadb(length ? text : "", length, 0, &error);

	if (!manifest)
		refuse(problem, PROBLEM_INVALID, "its manifest is damaged: %s", error.text);
	else if (!manifest_check(manifest, problem))
		return manifest;
	json_decref(manifest);
	return NULL;
}

/* The index of the first host whose @key is @value, or the number of hosts. */
static size_t find_host(const json_t *hosts, const char *key, const char *value)
{
	size_t i = 0;

	while (i < json_array_size(hosts) &&
	       strcmp(json_member_text(json_array_get(hosts, i), key), value) != 0)
		i++;
	return i;
}

bool manifest_has_part(const json_t *manifest, const char *part)
{
	const json_t *hosts = json_object_get(manifest, "hosts");

	return find_host(hosts, "part", part) < json_array_size(hosts);
}

void manifest_add_hosts(json_t *manifest, const json_t *more)
{
	json_t *hosts = json_object_get(manifest, "hosts"), *host;
	size_t i;

	json_array_foreach(more, i, host) {
		size_t at = find_host(hosts, "name", json_member_text(host, "name"));
		const json_t *known = json_array_get(hosts, at);

		if (known && !json_object_get(host, "part"))
			continue;
		if (known && !json_object_get(known, "part"))
			json_array_set(hosts, at, host);
		else
			json_array_append(hosts, host);
	}
}

bool manifest_is_complete(const json_t *manifest)
{
	const json_t *hosts = json_object_get(manifest, "hosts"), *host;
	size_t i;

	json_array_foreach(hosts, i, host) {
		if (!json_object_get(host, "part") ||
		    json_array_size(json_object_get(host, "problems")))
			return false;
	}
	return (int64_t)json_array_size(hosts) >= json_member_integer(manifest, "host_count");
}

json_t *manifest_digest(const json_t *manifest)
{
	const json_t *host, *file;
	json_int_t stored = 0, bytes = 0;
	size_t i, j;

	json_array_foreach(json_object_get(manifest, "hosts"), i, host) {
		stored += json_object_get(host, "part") != NULL;
		json_array_foreach(json_object_get(host, "files"), j, file) {
			if (__builtin_add_overflow(bytes, json_member_integer(file, "bytes"),
						   &bytes))
				bytes = INT64_MAX;
		}
	}
	return json_pack(
		"{s:O, s:I, s:b, s:O, s:O, s:I, s:I}", "id", json_object_get(manifest, "id"),
		"owner", (json_int_t)json_member_integer(manifest, "owner"), "complete",
		manifest_is_complete(manifest), "request", json_object_get(manifest, "request"),
		"host_count", json_object_get(manifest, "host_count"), "hosts_stored", stored,
		"bytes", bytes);
}
