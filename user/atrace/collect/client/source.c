// SPDX-License-Identifier: MIT
#include "atrace/collect/client/source.h"

#include <fcntl.h>
#include <unistd.h>

#include "atrace/collect/client/link.h"
#include "atrace/collect/files.h"
#include "atrace/collect/manifest.h"
#include "atrace/collect/protocol.h"
#include "atrace/collect/store/catalog.h"
#include "atrace/model/memory.h"
#include "common/array.h"

#define DEFAULT_FOLDER "/var/lib/asicmon/" DEFAULT_STORE_NAME
#define MEMORY_NAME "source.json"

/* With an id it opens that, and without it lists. */
struct question {
	const char *id;
	size_t limit;
};

static json_t *ask_agent(const char *host, struct question question, struct problem *problem)
{
	char address[ADDRESS_SIZE], path[128];
	json_t *reply = NULL;
	struct link link;

	link_address(*host ? host : "localhost", DEFAULT_PORT, address);
	if (question.id)
		snprintf(path, sizeof(path), "/v1/collections/%s", question.id);
	else
		snprintf(path, sizeof(path), "/v1/collections?limit=%zu", question.limit);
	if (!link_open(&link, address, problem))
		reply = link_call(&link, "GET", path, NULL, problem);
	link_close(&link);
	if (!reply && *address)
		refuse(problem, problem->code, "%s: %s", address, problem->text);
	return reply;
}

static json_t *ask_store(const char *location, struct question question, struct problem *problem)
{
	bool bucket = !strncmp(location, "s3://", strlen("s3://"));
	struct viewer viewer = { geteuid(), bucket || geteuid() == 0 };
	char *absolute = bucket ? NULL : realpath(location, NULL);
	json_t *reply = NULL;
	json_t *settings = json_pack("{s:o, s:s*, s:s*, s:s*}", "location",
				     json_any_string(absolute ?: location), "endpoint",
				     getenv("AWS_ENDPOINT_URL"), "region", getenv("AWS_REGION"),
				     "authority", getenv("AWS_CA_BUNDLE"));
	struct store *store = store_open(settings, problem);

	if (store && question.id)
		reply = catalog_show(store, viewer, question.id, problem);
	else if (store)
		reply = catalog_list(store, viewer, question.limit, problem);
	store_close(store);
	json_decref(settings);
	free(absolute);
	return reply;
}

static json_t *ask(const char *source, struct question question, struct problem *problem)
{
	if (!strncmp(source, AGENT_SCHEME, strlen(AGENT_SCHEME)))
		return ask_agent(source + strlen(AGENT_SCHEME), question, problem);
	return ask_store(source, question, problem);
}

static json_t *recall(void)
{
	struct text path = { 0 };
	json_t *memory;

	append_user_folder(&path, "XDG_CACHE_HOME", ".cache");
	text_append(&path, "/" MEMORY_NAME);
	memory = json_load_file(whole_text(&path), 0, NULL);
	text_free(&path);
	return memory;
}

void source_remember(const char *source)
{
	json_t *memory = json_pack("{s:s}", "source", source);
	struct text path = { 0 };
	int folder;

	append_user_folder(&path, "XDG_CACHE_HOME", ".cache");
	make_folders(whole_text(&path), 0700);
	folder = open(path.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder >= 0 && memory)
		write_json_file(folder, MEMORY_NAME, memory);
	close_quietly(folder);
	json_decref(memory);
	text_free(&path);
}

/* If none knows, the first that could be reached says why. */
static json_t *ask_around(struct question question, struct problem *problem)
{
	json_t *memory = recall(), *reply = ask(AGENT_SCHEME, question, problem);
	const char *others[] = { json_member_text(memory, "source"), DEFAULT_FOLDER };

	for (size_t i = 0; !reply && i < ARRAY_SIZE(others); i++) {
		bool is_folder = others[i][0] == '/';
		struct problem other;

		if (!*others[i] || !strcmp(others[i], AGENT_SCHEME) ||
		    (is_folder && access(others[i], X_OK)))
			continue;
		reply = ask(others[i], question, &other);
		if (!reply && problem->code == PROBLEM_UNAVAILABLE &&
		    (!is_folder || other.code != PROBLEM_UNAVAILABLE))
			*problem = other;
	}
	json_decref(memory);
	return reply;
}

static json_t *ask_any(struct question question, struct problem *problem)
{
	const char *chosen = getenv(STORE_VARIABLE);

	return chosen && *chosen ? ask(chosen, question, problem) : ask_around(question, problem);
}

json_t *source_list(size_t limit, struct problem *problem)
{
	return ask_any((struct question){ .limit = limit }, problem);
}

json_t *source_open(const char *id, struct problem *problem)
{
	json_t *manifest = ask_any((struct question){ .id = id }, problem);

	if (manifest && manifest_check(manifest, problem)) {
		json_decref(manifest);
		return NULL;
	}
	return manifest;
}
