// SPDX-License-Identifier: MIT
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/gate/gate.h"
#include "common/cgroup_fs.h"
#include "common/identity.h"

static bool lists_a_stranger(const char *procs_path, uid_t owner)
{
	FILE *procs = fopen(procs_path, "re");
	struct identity identity;
	bool found = false;
	char line[16];

	if (!procs)
		return false;
	while (!found && fgets(line, sizeof(line), procs)) {
		identity_read("", (pid_t)strtol(line, NULL, 10), &identity);
		found = identity.uid > 0 && identity.uid != owner;
	}
	fclose(procs);
	return found;
}

bool tenants_share(const char *cgroup, uid_t owner)
{
	char top[PATH_MAX], *tops[] = { top, NULL };
	bool shared = false;
	const FTSENT *entry;
	FTS *walk;

	if (strcmp(cgroup, "/") == 0 || cgroup_file(top, cgroup, ""))
		return true;
	walk = fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	if (!walk)
		return true;
	while (!shared && (entry = fts_read(walk)))
		shared = strcmp(entry->fts_name, "cgroup.procs") == 0 &&
			 lists_a_stranger(entry->fts_path, owner);
	fts_close(walk);
	return shared;
}
