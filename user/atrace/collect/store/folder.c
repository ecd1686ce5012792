// SPDX-License-Identifier: MIT
/*
 * Each owner has a folder of their own, and all work in it is done with their rights. So nothing
 * that they put there can mislead root, and quotas and squashed roots work as they do for them.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "atrace/collect/files.h"
#include "atrace/collect/manifest.h"
#include "atrace/collect/rights.h"
#include "atrace/collect/store/store.h"
#include "atrace/model/memory.h"
#include "common/parse.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* A key taken apart, and the folders on the way to it. */
struct visit {
	char words[STORE_KEY_SIZE];
	const char *owner, *id, *name; /* "" past the end of a prefix */
	int home, collection;
};

static const char *location(const struct store *store)
{
	return json_member_text(store->settings, "location");
}

static int open_top(const struct store *store, bool create)
{
	if (create && json_member_is_true(store->settings, "create"))
		make_folders(location(store), 0755);
	return open(location(store), O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int open_home(int top, const char *owner, bool create)
{
	struct stat status;
	json_t *rights;
	int64_t uid;
	int home = -1;

	errno = ENOENT;
	if (parse_integer(owner, 0, UINT32_MAX - 1, &uid))
		return -1;
	rights = rights_of_user(uid);
	/* Where root is squashed it cannot give a folder away, but the owner can make one. */
	if (create && !mkdirat(top, owner, 0700) && geteuid() == 0 &&
	    fchownat(top, owner, uid, json_member_integer(rights, "gid"), AT_SYMLINK_NOFOLLOW))
		unlinkat(top, owner, AT_REMOVEDIR);
	if (!rights_assume(rights) && (!create || !mkdirat(top, owner, 0700) || errno == EEXIST))
		home = openat(top, owner, FOLDER_FLAGS);
	json_decref(rights);
	/* In a folder that anyone can write, someone else may have taken the name first. */
	if (home >= 0 && (fstat(home, &status) || status.st_uid != geteuid())) {
		close(home);
		errno = EPERM;
		return -1;
	}
	return home;
}

/* Call leave() whatever it returns. */
static int enter(struct visit *visit, const struct store *store, const char *key, bool create)
{
	char *rest = visit->words;
	int top = open_top(store, create);

	snprintf(visit->words, sizeof(visit->words), "%s", key);
	visit->owner = strsep(&rest, "/");
	visit->id = strsep(&rest, "/") ?: "";
	visit->name = rest ?: "";
	visit->home = top < 0 ? -1 : open_home(top, visit->owner, create);
	visit->collection = -1;
	close_quietly(top);
	if (visit->home < 0 || !*visit->id)
		return visit->home < 0 ? -1 : 0;
	if (create &&
	    (mkdirat(visit->home, visit->id, 0700) ? errno != EEXIST :
						     fsync(visit->home) && errno != EINVAL))
		return -1;
	visit->collection = openat(visit->home, visit->id, FOLDER_FLAGS);
	return visit->collection < 0 ? -1 : 0;
}

static void leave(struct visit *visit)
{
	close_quietly(visit->collection);
	close_quietly(visit->home);
	rights_restore();
}

static int explain(const struct store *store, const char *verb, const char *key,
		   struct problem *problem)
{
	return fail(problem, "cannot %s %s/%s: %s", verb, location(store), key, strerror(errno));
}

/* What cannot be entered is another's, or no part of the store. */
static void list_below(struct store *store, const char *prefix, json_t *keys)
{
	json_t *names = NULL, *name;
	struct visit visit;
	size_t i;

	if (!enter(&visit, store, prefix, false))
		names = list_folder(*visit.id ? visit.collection : visit.home);
	leave(&visit);
	json_array_foreach(names, i, name) {
		char key[STORE_KEY_SIZE];

		if (snprintf(key, sizeof(key), "%s%s%s", prefix, json_string_value(name),
			     *visit.id ? "" : "/") >= (int)sizeof(key))
			continue;
		if (*visit.id)
			json_array_append_new(keys, json_string(key));
		else
			list_below(store, key, keys);
	}
	json_decref(names);
}

static int folder_list(struct store *store, const char *prefix, json_t *keys,
		       struct problem *problem)
{
	int top = open_top(store, false);
	json_t *owners, *owner;
	size_t i;

	if (top < 0)
		return errno == ENOENT && json_member_is_true(store->settings, "create") ?
			       0 :
			       explain(store, "open the store", "", problem);
	owners = *prefix ? NULL : list_folder(top);
	close(top);
	if (*prefix)
		list_below(store, prefix, keys);
	json_array_foreach(owners, i, owner) {
		char home[STORE_KEY_SIZE];

		snprintf(home, sizeof(home), "%s/", json_string_value(owner));
		list_below(store, home, keys);
	}
	json_decref(owners);
	return 0;
}

static int read_manifest(int fd, struct text *data)
{
	char block[16 << 10];
	ssize_t count;

	while ((count = read(fd, block, sizeof(block))) > 0) {
		text_append_bytes(data, block, count);
		if (data->length > MANIFEST_MAX_SIZE || data->failed) {
			errno = EFBIG;
			return -1;
		}
	}
	return count < 0 ? -1 : 0;
}

static int folder_get(struct store *store, const char *key, struct text *data,
		      struct problem *problem)
{
	struct visit visit;
	int fd = -1, ret;

	if (!enter(&visit, store, key, false))
		fd = openat(visit.collection, visit.name,
			    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	ret = fd < 0 ? -1 : read_manifest(fd, data);
	close_quietly(fd);
	leave(&visit);
	return ret ? explain(store, "read", key, problem) : 0;
}

static int copy_into(int folder, const char *name, int fd)
{
	struct new_file file;
	char block[128 << 10];
	ssize_t count;

	if (new_file_open(&file, folder))
		return -1;
	for (off_t at = 0; (count = pread(fd, block, sizeof(block), at)); at += count) {
		if (count < 0 || write_all(file.fd, block, count)) {
			new_file_discard(&file);
			return -1;
		}
	}
	return new_file_commit(&file, name);
}

static int folder_put(struct store *store, const char *key, int fd, struct problem *problem)
{
	struct visit visit;
	int ret = enter(&visit, store, key, true) ?: copy_into(visit.collection, visit.name, fd);

	leave(&visit);
	return ret ? explain(store, "write", key, problem) : 0;
}

static int folder_remove(struct store *store, const char *key, struct problem *problem)
{
	struct visit visit;
	int ret = enter(&visit, store, key, false) ?: unlinkat(visit.collection, visit.name, 0);

	/* This succeeds after the last file. */
	if (!ret)
		unlinkat(visit.home, visit.id, AT_REMOVEDIR);
	leave(&visit);
	return ret && errno != ENOENT ? explain(store, "remove", key, problem) : 0;
}

static void folder_locate(struct store *store, const char *key, struct text *out)
{
	text_printf(out, "%s/%s", location(store), key);
}

static void folder_close(struct store *store)
{
	free(store);
}

struct store *folder_store_open(const json_t *settings)
{
	static const struct store_operations operations = {
		folder_list, folder_get, folder_put, folder_remove, folder_locate, folder_close,
	};
	struct store *store = allocate(1, sizeof(*store));

	*store = (struct store){ &operations, settings };
	return store;
}
