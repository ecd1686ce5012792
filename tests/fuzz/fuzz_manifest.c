// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "atrace/collect/manifest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_names(const json_t *manifest)
{
	const json_t *host, *file;
	size_t i, j;

	json_array_foreach(json_object_get(manifest, "hosts"), i, host) {
		json_array_foreach(json_object_get(host, "files"), j, file) {
			const char *name = json_member_text(file, "name");

			if (strchr(name, '/') || *name == '.' || !*name)
				abort();
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct problem problem;
	json_t *manifest = manifest_parse((const char *)data, size, &problem), *more, *digest;

	if (!manifest)
		return 0;
	more = json_deep_copy(json_object_get(manifest, "hosts"));
	manifest_add_hosts(manifest, more);
	check_names(manifest);
	digest = manifest_digest(manifest);
	if (!digest || manifest_check(manifest, &problem))
		abort();
	json_decref(digest);
	json_decref(more);
	json_decref(manifest);
	return 0;
}
