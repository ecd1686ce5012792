// SPDX-License-Identifier: MIT
/* A folder's files are read in place. A bucket's are kept in the user's cache for a week. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "atrace/collect/client/commands.h"
#include "atrace/collect/client/link.h"
#include "atrace/collect/client/source.h"
#include "atrace/collect/files.h"
#include "atrace/model/memory.h"
#include "common/collection_id.h"
#include "common/log.h"

#define CACHE_LIFE_S (7 * 86400)
#define ATTEMPTS 3

struct cache {
	struct text path;
	int folder;
	struct http http;
};

struct download {
	int fd, error;
	int64_t room;
};

static bool has_sum(int fd, const json_t *file)
{
	char sum[SHA256_TEXT_SIZE];
	struct stat status;

	return !fstat(fd, &status) && status.st_size == json_member_integer(file, "bytes") &&
	       !file_sha256(fd, sum) && !strcmp(sum, json_member_text(file, "sha256"));
}

static int damaged(const json_t *file, struct problem *problem)
{
	return fail(problem, "%s is damaged: it does not match its checksum",
		    json_member_text(file, "name"));
}

static const char *advice_on(int error)
{
	if (error == ENOENT)
		return "; is the store's folder shared with this host?";
	return error == EACCES ? "; in a folder, only the owner and root can read a collection" :
				 "";
}

static int check_in_place(int folder, const char *path, const json_t *file, struct problem *problem)
{
	int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), ret;

	if (fd < 0)
		return fail(problem, "cannot open %s: %s%s", path, strerror(errno),
			    advice_on(errno));
	ret = has_sum(fd, file) ? 0 : damaged(file, problem);
	close(fd);
	return ret;
}

static void prune(const char *path)
{
	int top = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	json_t *names = top < 0 ? NULL : list_folder(top), *entry;
	struct stat status;
	size_t i;

	json_array_foreach(names, i, entry) {
		const char *name = json_string_value(entry);

		if (collection_id_time(name) >= 0 && !fstatat(top, name, &status, 0) &&
		    status.st_mtime + CACHE_LIFE_S < time(NULL))
			remove_folder(top, name);
	}
	json_decref(names);
	close_quietly(top);
}

static int open_cache(struct cache *cache, const char *id, struct problem *problem)
{
	if (cache->folder >= 0)
		return 0;
	append_user_folder(&cache->path, "XDG_CACHE_HOME", ".cache");
	prune(whole_text(&cache->path));
	text_printf(&cache->path, "/%s", id);
	if (!make_folders(whole_text(&cache->path), 0700))
		cache->folder = open(cache->path.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (cache->folder < 0)
		return fail(problem, "cannot make %s: %s; XDG_CACHE_HOME chooses another place",
			    cache->path.data, strerror(errno));
	futimens(cache->folder, NULL);
	return 0;
}

static size_t take_block(char *data, size_t size, size_t count, void *context)
{
	struct download *download = context;

	download->room -= (int64_t)(size * count);
	if (download->room >= 0 && write_all(download->fd, data, size * count))
		download->error = errno;
	return download->room < 0 || download->error ? 0 : size * count;
}

static int download_once(struct cache *cache, const json_t *file, struct problem *problem)
{
	struct download download = { .room = json_member_integer(file, "bytes") };
	const char *name = json_member_text(file, "name");
	struct new_file copy;
	CURLcode result;

	if (new_file_open(&copy, cache->folder))
		return fail(problem, "cannot write in %s: %s", cache->path.data, strerror(errno));
	download.fd = copy.fd;
	http_prepare(&cache->http, "GET", json_member_text(file, "location"), NULL, 0);
	curl_easy_setopt(cache->http.curl, CURLOPT_FAILONERROR, 1L);
	curl_easy_setopt(cache->http.curl, CURLOPT_WRITEFUNCTION, take_block);
	curl_easy_setopt(cache->http.curl, CURLOPT_WRITEDATA, &download);
	result = curl_easy_perform(cache->http.curl);
	if (!result && has_sum(copy.fd, file)) {
		if (!new_file_commit(&copy, name))
			return 0;
		download.error = errno;
	} else {
		new_file_discard(&copy);
	}
	if (download.error)
		return fail(problem, "cannot write in %s: %s", cache->path.data,
			    strerror(download.error));
	if (result && download.room >= 0)
		return fail(problem, "cannot download %s: %s", name,
			    http_error(&cache->http, result));
	return damaged(file, problem);
}

static int fetch_file(struct cache *cache, const char *id, json_t *file, struct problem *problem)
{
	const char *location = json_member_text(file, "location");
	const char *name = json_member_text(file, "name");
	int ret;

	if (*location == '/') {
		json_object_set_new(file, "path", json_string(location));
		return check_in_place(AT_FDCWD, location, file, problem);
	}
	if (strncmp(location, "http", strlen("http")) != 0)
		return fail(problem, "%s has no location", name);
	if (open_cache(cache, id, problem))
		return -1;
	ret = check_in_place(cache->folder, name, file, problem);
	for (int attempt = 0; ret && attempt < ATTEMPTS; attempt++)
		ret = download_once(cache, file, problem);
	json_object_set_new(file, "path", json_sprintf("%s/%s", cache->path.data, name));
	return ret;
}

int fetch_files(json_t *manifest, struct problem *problem)
{
	struct cache cache = { .folder = -1 };
	json_t *host, *file;
	size_t i, j;
	int ret = 0;

	http_open(&cache.http, getenv("AWS_CA_BUNDLE") ?: "");
	json_array_foreach(json_object_get(manifest, "hosts"), i, host) {
		json_array_foreach(json_object_get(host, "files"), j, file) {
			ret = ret   ?:
				      fetch_file(&cache, json_member_text(manifest, "id"), file,
						 problem);
			/* A URL is a credential, and the path says all that a reader needs. */
			json_object_del(file, "location");
		}
	}
	http_close(&cache.http);
	close_quietly(cache.folder);
	text_free(&cache.path);
	return ret;
}

/* Returns how many it appended. */
static size_t append_files(struct text *out, const json_t *manifest, bool idle)
{
	const json_t *host, *file;
	size_t i, j, count = 0;

	json_array_foreach(json_object_get(manifest, "hosts"), i, host) {
		json_array_foreach(json_object_get(host, "files"), j, file) {
			if (json_member_is_true(file, "idle") != idle)
				continue;
			text_printf(out, "%lld%c%s%c%s%c",
				    (long long)json_member_integer(host, "clock_offset_ns"), '\0',
				    json_member_text(host, "name"), '\0',
				    json_member_text(file, "path"), '\0');
			count++;
		}
	}
	return count;
}

int run_fetch(int argc, char **argv)
{
	struct text out = { 0 };
	struct problem problem;
	json_t *manifest;
	int status = EXIT_FAILURE;

	if (argc != 2 || collection_id_time(argv[1]) < 0)
		return usage_error(NULL, "a collection's id is needed");
	manifest = source_open(argv[1], &problem);
	if (!manifest || fetch_files(manifest, &problem)) {
		log_error("%s", problem.text);
	} else {
		if (!json_member_is_true(manifest, "complete"))
			log_warning("%s is partial; 'atrace list %s' says what it lacks", argv[1],
				    argv[1]);
		/* A process that ran no operator would pass for a rank. */
		if (!append_files(&out, manifest, false))
			append_files(&out, manifest, true);
		if (!write_all(STDOUT_FILENO, whole_text(&out), out.length))
			status = EXIT_SUCCESS;
	}
	text_free(&out);
	json_decref(manifest);
	return status;
}
