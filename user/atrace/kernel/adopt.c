// SPDX-License-Identifier: MIT
#include "atrace/kernel/adopt.h"

#include <fts.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "atrace/model/strings.h"
#include "atrace/record/family.h"

#define LEASE_KEY "asicmon-lease:"

static uint64_t lease_in(const char *fdinfo)
{
	FILE *file = fopen(fdinfo, "re");
	uint64_t lease = 0;
	char line[256];

	if (!file)
		return 0;
	/* It follows the few lines that every descriptor has, and others' lines can be many. */
	for (int i = 0; i < 8 && !lease && fgets(line, sizeof(line), file); i++) {
		if (starts_with(line, LEASE_KEY))
			lease = strtoull(line + strlen(LEASE_KEY), NULL, 10);
	}
	fclose(file);
	return lease;
}

static void follow_leases(struct probes *probes, pid_t pid)
{
	char pattern[64];
	glob_t found = { 0 };

	snprintf(pattern, sizeof(pattern), "/proc/%d/fdinfo/*", pid);
	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		uint64_t lease = lease_in(found.gl_pathv[i]);

		if (lease)
			probes_follow_lease(probes, lease, pid);
	}
	globfree(&found);
}

static void follow_process(void *probes, pid_t pid)
{
	probes_follow_process(probes, pid);
	follow_leases(probes, pid);
}

/* A child is either listed or forked under the probes' eyes, so none falls in between. */
void adopt_family(struct probes *probes, pid_t pid)
{
	family_visit(pid, follow_process, probes);
}

static void follow_members(struct probes *probes, const char *procs)
{
	FILE *file = fopen(procs, "re");
	char line[32];

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		long pid = strtol(line, NULL, 10);

		if (pid > 0 && pid != getpid())
			follow_leases(probes, pid);
	}
	fclose(file);
}

void adopt_cgroup(struct probes *probes, const char *folder)
{
	char *const roots[] = { (char *)folder, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	if (!walk)
		return;
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		if (strcmp(entry->fts_name, "cgroup.procs") == 0)
			follow_members(probes, entry->fts_path);
	}
	fts_close(walk);
}
