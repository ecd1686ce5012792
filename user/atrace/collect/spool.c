// SPDX-License-Identifier: MIT
#include "atrace/collect/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "atrace/collect/files.h"

#define RECORD_NAME "record"
/* After this long, an entry with no record is not one that is just being made. */
#define ABANDONED_S 60

static int enter(struct spool_entry *entry, const char *path, const char *name, bool create)
{
	*entry = (struct spool_entry){ .folder = -1 };
	snprintf(entry->name, sizeof(entry->name), "%s", name);
	entry->spool = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (entry->spool >= 0 && !(create && mkdirat(entry->spool, name, 0700)))
		entry->folder = openat(entry->spool, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return entry->folder < 0 ? -1 : 0;
}

int spool_create(struct spool_entry *entry, const char *path, const char *name, json_t *record,
		 struct problem *problem)
{
	mkdir(path, 0700);
	if (enter(entry, path, name, true) || flock(entry->folder, LOCK_EX)) {
		fail(problem, "cannot write to the spool %s: %s", path, strerror(errno));
		json_decref(record);
		spool_close(entry);
		return -1;
	}
	entry->record = record;
	if (!spool_save(entry, problem))
		return 0;
	spool_remove(entry);
	return -1;
}

static bool is_abandoned(const struct spool_entry *entry)
{
	struct stat status;

	return !fstat(entry->folder, &status) && status.st_mtime + ABANDONED_S < time(NULL);
}

bool spool_open(struct spool_entry *entry, const char *path, const char *name, bool wait)
{
	FILE *file;
	int fd;

	if (enter(entry, path, name, false) ||
	    flock(entry->folder, LOCK_EX | (wait ? 0 : LOCK_NB))) {
		spool_close(entry);
		return false;
	}
	fd = openat(entry->folder, RECORD_NAME, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT && is_abandoned(entry))
		remove_folder(entry->spool, name);
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (file) {
		entry->record = json_loadf(file, 0, NULL);
		fclose(file);
	}
	if (spool_host(entry))
		return true;
	spool_close(entry);
	return false;
}

int spool_save(struct spool_entry *entry, struct problem *problem)
{
	if (write_json_file(entry->folder, RECORD_NAME, entry->record))
		return fail(problem, "cannot write to the spool: %s", strerror(errno));
	return 0;
}

void spool_close(struct spool_entry *entry)
{
	close_quietly(entry->folder);
	close_quietly(entry->spool);
	json_decref(entry->record);
	*entry = (struct spool_entry){ .spool = -1, .folder = -1 };
}

void spool_remove(struct spool_entry *entry)
{
	/* First, so that no record ever names a file that is gone. */
	unlinkat(entry->folder, RECORD_NAME, 0);
	remove_folder(entry->spool, entry->name);
	spool_close(entry);
}

json_t *spool_list(const char *path)
{
	int spool = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	json_t *names = spool < 0 ? NULL : list_folder(spool);

	close_quietly(spool);
	return names;
}

int64_t spool_bytes(const char *path)
{
	char *roots[] = { (char *)path, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	const FTSENT *found;
	int64_t bytes = 0;

	if (!walk)
		return 0;
	while ((found = fts_read(walk)))
		bytes += found->fts_info == FTS_F ? found->fts_statp->st_size : 0;
	fts_close(walk);
	return bytes;
}
