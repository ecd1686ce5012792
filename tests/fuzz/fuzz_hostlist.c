// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "atrace/collect/hostlist.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A host goes into a URL, and is a list of itself alone. */
static void check_host(const char *host)
{
	json_t *again = json_object();
	struct problem problem;

	if (!*host || strlen(host) >= HOST_NAME_SIZE || strpbrk(host, "/@?#%\\, ") ||
	    hostlist_expand(host, again, &problem) || json_object_size(again) != 1 ||
	    !json_object_get(again, host))
		abort();
	json_decref(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *list = strndup((const char *)data, size);
	json_t *hosts = json_object(), *unused;
	struct problem problem;
	const char *host;

	if (!hostlist_expand(list, hosts, &problem)) {
		json_object_foreach(hosts, host, unused)
			check_host(host);
	}
	if (json_object_size(hosts) > HOSTLIST_MAX_HOSTS)
		abort();
	json_decref(hosts);
	free(list);
	return 0;
}
