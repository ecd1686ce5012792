// SPDX-License-Identifier: MIT
/* atrace-upload: the agent's child for all work on the store, and the only holder of its keys. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "atrace/collect/channel.h"
#include "atrace/collect/files.h"
#include "atrace/collect/manifest.h"
#include "atrace/collect/spool.h"
#include "atrace/collect/store/catalog.h"
#include "common/log.h"

static const char *key_of(char key[STORE_KEY_SIZE], const json_t *manifest, const char *name,
			  const char *suffix)
{
	snprintf(key, STORE_KEY_SIZE, "%lld/%s/%s%s",
		 (long long)json_member_integer(manifest, "owner"),
		 json_member_text(manifest, "id"), name, suffix);
	return key;
}

/* The manifest goes last: until it is there, nobody is shown the files. */
static int upload(struct store *store, const struct spool_entry *entry, struct problem *problem)
{
	const json_t *manifest = json_object_get(entry->record, "manifest");
	const json_t *host = spool_host(entry), *file;
	char key[STORE_KEY_SIZE];
	size_t i;

	json_array_foreach(json_object_get(host, "files"), i, file) {
		const char *name = json_member_text(file, "name");
		int fd = openat(entry->folder, name, O_RDONLY | O_CLOEXEC), ret;

		if (fd < 0)
			return fail(problem, "cannot read %s from the spool: %s", name,
				    strerror(errno));
		ret = store->ops->put(store, key_of(key, manifest, name, ""), fd, problem);
		close(fd);
		if (ret)
			return -1;
	}
	return store_put_json(
		store, key_of(key, manifest, json_member_text(host, "part"), MANIFEST_SUFFIX),
		manifest, problem);
}

static int upload_entry(struct store *store, const char *spool, const char *name, bool wait,
			struct problem *problem)
{
	struct spool_entry entry;
	int ret;

	if (!spool_open(&entry, spool, name, wait))
		return 0;
	if (json_array_size(json_object_get(entry.record, "outputs"))) {
		spool_close(&entry);
		return 0;
	}
	ret = upload(store, &entry, problem);
	if (ret) {
		spool_close(&entry);
	} else {
		log_info("stored this host's part of %s", name);
		spool_remove(&entry);
	}
	return ret;
}

static void upload_capture(struct store *store, const json_t *order, struct problem *problem)
{
	if (store && !upload_entry(store, json_member_text(order, "spool"),
				   json_member_text(order, "entry"), true, problem))
		channel_tell_state("stored");
	else
		channel_tell("status", json_pack("{s:s, s:o}", "state", "kept", "error",
						 json_any_string(problem->text)));
}

static void upload_leftovers(struct store *store, const char *spool)
{
	json_t *names = spool_list(spool), *name;
	struct problem problem;
	size_t i;

	json_array_foreach(names, i, name) {
		if (upload_entry(store, spool, json_string_value(name), false, &problem))
			log_warning("%s stays in the spool: %s", json_string_value(name),
				    problem.text);
	}
	json_decref(names);
}

static void expire(struct store *store)
{
	struct problem problem;

	if (catalog_expire(store, &problem))
		log_warning("cannot expire old collections: %s", problem.text);
}

static void answer(struct store *store, const json_t *order, struct problem *problem)
{
	const struct viewer viewer = { json_member_integer(order, "uid"),
				       json_member_is_true(order, "administrator") };
	const char *task = json_member_text(order, "task"), *id = json_member_text(order, "id");
	bool finishing = !strcmp(task, "finish");
	json_t *reply = NULL;

	if (store && finishing)
		reply = catalog_finish(store, viewer.uid, id, json_object_get(order, "request"),
				       problem);
	else if (store && !strcmp(task, "open"))
		reply = catalog_show(store, viewer, id, problem);
	else if (store)
		reply = catalog_list(store, viewer, json_member_integer(order, "limit"), problem);
	if (!reply) {
		channel_refuse(problem);
		return;
	}
	channel_tell("answer", reply);
	/* One host finishes each collection, so one host sweeps. */
	if (finishing)
		expire(store);
}

int main(void)
{
	json_t *order = channel_take_order();
	const char *task = json_member_text(order, "task");
	struct problem problem;
	struct store *store = store_open(json_object_get(order, "store"), &problem);

	if (!strcmp(task, "capture"))
		upload_capture(store, order, &problem);
	else if (strcmp(task, "resume") != 0 && strcmp(task, "expire") != 0)
		answer(store, order, &problem);
	else if (!store)
		log_warning("%s", problem.text);
	else if (!strcmp(task, "resume"))
		upload_leftovers(store, json_member_text(order, "spool"));
	else
		expire(store);
	store_close(store);
	json_decref(order);
	return EXIT_SUCCESS;
}
