// SPDX-License-Identifier: MIT
/* What the store holds is the truth, whatever was last heard from a host. */
#include "atrace/collect/client/collection.h"
#include "atrace/collect/client/source.h"
#include "atrace/model/memory.h"
#include "common/array.h"
#include "common/command.h"
#include "common/escape.h"
#include "common/log.h"

/* With the summary, it must fit in one request. The hosts beyond it are still counted. */
#define MAX_FAILURES_SIZE (24 << 10)
#define MAX_WITNESSES 3

/* Leaves the store's variable at the agent that answered, so that the analysis asks it too. */
static json_t *open_through(const struct collection *collection, const struct host *host,
			    struct problem *problem)
{
	char source[sizeof(AGENT_SCHEME) + ADDRESS_SIZE];

	snprintf(source, sizeof(source), AGENT_SCHEME "%s", host->link.address);
	setenv(STORE_VARIABLE, source, 1);
	return source_open(collection->id, problem);
}

static json_t *find_in_store(const struct collection *collection, struct host **witness)
{
	struct problem problem;
	int asked = 0;

	for_each_host(host, collection) {
		json_t *manifest;

		if (!host_is(host, "stored") || asked++ >= MAX_WITNESSES)
			continue;
		manifest = open_through(collection, host, &problem);
		if (manifest) {
			*witness = host;
			return manifest;
		}
		log_warning("%s: %s", host->name, problem.text);
	}
	return NULL;
}

static const json_t *find_part(const json_t *manifest, const char *name)
{
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(manifest, "hosts"), i, part) {
		if (!strcmp(json_member_text(part, "name"), name))
			return part;
	}
	return NULL;
}

static void reconcile(struct collection *collection, const json_t *manifest,
		      const struct host *witness)
{
	for_each_host(host, collection) {
		const json_t *part = find_part(manifest, host->name);
		struct problem why;

		if (part && !host_is(host, "stored")) {
			log_info("%s: stored after all", host->name);
			json_object_set_new(host->status, "state", json_string("stored"));
			json_object_set(host->status, "problems",
					json_object_get(part, "problems"));
			json_object_del(host->status, "error");
		} else if (!part && host_is(host, "stored")) {
			fail(&why,
			     "its part is not stored with %s's; give all hosts one [store], and be the same user on each",
			     witness->name);
			host_give_up(host, "failed", why.text);
		}
	}
}

static void remember_store(const json_t *manifest)
{
	const json_t *part = json_array_get(json_object_get(manifest, "hosts"), 0);
	const json_t *file = json_array_get(json_object_get(part, "files"), 0);
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s", json_member_text(file, "location"));
	/* It ends with /OWNER/ID/NAME. A folder can be read when no agent runs. */
	for (int i = 0; i < 3 && strrchr(folder, '/'); i++)
		*strrchr(folder, '/') = '\0';
	source_remember(*folder == '/' ? folder : getenv(STORE_VARIABLE));
}

static void store_manifest(const struct collection *collection, struct host *witness,
			   json_t *summary)
{
	json_t *failed = json_object(), *outcome, *reply;
	struct problem problem;
	size_t size = 0;
	char path[128];

	for_each_host(host, collection) {
		const char *why = json_member_text(host->status, "error");

		size += *why ? strlen(host->name) + strlen(why) + sizeof("\"\":\"\",") : 0;
		if (*why && size < MAX_FAILURES_SIZE)
			json_object_set_new(failed, host->name, json_string(why));
	}
	outcome = json_pack("{s:o, s:O*}", "failed", failed, "summary", summary);
	snprintf(path, sizeof(path), "/v1/collections/%s", collection->id);
	reply = link_call(&witness->link, "PUT", path, outcome, &problem);
	json_decref(outcome);
	if (!reply)
		log_warning("the traces are stored, but not their summary: %s", problem.text);
	json_decref(reply);
}

static json_t *describe_hosts(const struct collection *collection)
{
	static const char *const lists[] = { "tracers", "notes", "problems" };
	json_t *hosts = json_array();

	for_each_host(host, collection) {
		json_t *row = json_pack("{s:s, s:s, s:o}", "name", host->name, "state",
					json_member_text(host->status, "state"), "error",
					json_known_string(json_member_text(host->status, "error")));

		for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
			json_t *list = json_object_get(host->status, lists[i]);

			json_object_set_new(row, lists[i], json_incref(list) ?: json_array());
		}
		json_array_append_new(hosts, row);
	}
	return hosts;
}

static void write_for_people(const struct collection *collection, size_t stored, bool complete,
			     struct text *out)
{
	text_printf(out, "%sCollection %s is %s: stored by %zu of %zu hosts.\n",
		    out->length ? "\n" : "", collection->id, complete ? "complete" : "partial",
		    stored, collection->host_count);
	if (collection->report) {
		text_append(out, "Report: ");
		escape_terminal(out, collection->report);
		text_append_char(out, '\n');
	}
}

/* Takes over @summary. */
static int print_outcome(const struct collection *collection, json_t *summary, struct text *out)
{
	bool complete = true, started = false;
	size_t stored = 0;
	json_t *outcome;

	for_each_host(host, collection) {
		stored += host_is(host, "stored");
		started |= host->started && !host_is(host, "failed");
		complete &= host_is(host, "stored") &&
			    !json_array_size(json_object_get(host->status, "problems"));
	}
	outcome = json_pack("{s:s?, s:b, s:o, s:o, s:o?}", "id",
			    stored || started ? collection->id : NULL, "complete", complete,
			    "report", json_any_string(collection->report), "hosts",
			    describe_hosts(collection), "summary", summary);
	if (collection->json) {
		text_clear(out);
		json_append_line(out, outcome);
	} else if (stored) {
		write_for_people(collection, stored, complete, out);
	}
	json_decref(outcome);
	if (!stored && started)
		log_error("nothing is stored yet; what arrives will be listed as %s",
			  collection->id);
	if (print_text(out) || !stored)
		return EXIT_FAILURE;
	return complete ? EXIT_SUCCESS : EXIT_PARTIAL;
}

int conclude_collection(struct collection *collection)
{
	struct host *witness = NULL;
	json_t *manifest = find_in_store(collection, &witness), *summary = NULL;
	struct text out = { 0 };
	int status;

	if (manifest) {
		reconcile(collection, manifest, witness);
		remember_store(manifest);
		summary = analyse_collection(collection, &out);
		store_manifest(collection, witness, summary);
	} else {
		collection->report = NULL;
	}
	status = print_outcome(collection, summary, &out);
	text_free(&out);
	json_decref(manifest);
	return status;
}
