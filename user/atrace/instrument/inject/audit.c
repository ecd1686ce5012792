// SPDX-License-Identifier: MIT
/*
 * Only an auditor hears of a library before its constructors run. But it lives in a namespace of
 * its own, apart from the recording's runtime; so it links to nothing, and passes the news on.
 */
#include <link.h>
#include <stdbool.h>

#include "atrace/instrument/image.h"
#include "atrace/instrument/inject/inject.h"

#define EXPORT __attribute__((visibility("default")))

static const struct listener *listener;

static bool is_probe_library(const char *path)
{
	const char *name = path, *wanted = PROBE_LIBRARY;

	for (; *path; path++)
		name = *path == '/' ? path + 1 : name;
	for (; *name && *name == *wanted; name++)
		wanted++;
	return *name == *wanted;
}

EXPORT unsigned int la_version(unsigned int version)
{
	return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORT unsigned int la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
	(void)cookie;
	if (!listener && lmid == LM_ID_BASE && is_probe_library(map->l_name))
		listener = (void *)(map->l_addr + ((const ElfW(Ehdr) *)map->l_addr)->e_entry);
	else if (listener && listener->loaded)
		listener->loaded(map);
	return 0;
}
