// SPDX-License-Identifier: MIT
#include "atrace/collect/store/store.h"

#include <unistd.h>

#include "common/json_line.h"

struct store *store_open(const json_t *settings, struct problem *problem)
{
	if (!strncmp(json_member_text(settings, "location"), "s3://", strlen("s3://")))
		return s3_store_open(settings, problem);
	return folder_store_open(settings);
}

void store_close(struct store *store)
{
	if (store)
		store->ops->close(store);
}

int store_put_json(struct store *store, const char *key, const json_t *value,
		   struct problem *problem)
{
	int fd = json_to_memory_file(value), ret;

	if (fd < 0)
		return fail(problem, "cannot write %s: %s", key, strerror(-fd));
	ret = store->ops->put(store, key, fd, problem);
	close(fd);
	return ret;
}
