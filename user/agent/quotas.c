// SPDX-License-Identifier: MIT
/*
 * The module forgets its quotas when it is unloaded. We keep a copy of whatever it has, however
 * that was set, and give it to the next module. A cgroup is kept by path, since its id is new
 * each time that it is made.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "agent.h"
#include "common/cgroup_fs.h"
#include "common/log.h"
#include "database.h"
#include "lib/clock.h"
#include "lib/ledger.h"

#define REVIEW_PERIOD_NS NSEC_PER_SEC

struct quota {
	LIST_ENTRY(quota) link;
	enum asicmon_quota_kind kind;
	uint64_t id; /* for a cgroup, 0 while there is none at that path */
	uint32_t max_tiles;
	uint64_t epoch; /* of the module that has it */
	bool known; /* in a list of the module's: we have a copy already */
	char cgroup[]; /* "" for other kinds, and for a cgroup that we cannot find */
};

LIST_HEAD(quota_list, quota);

struct quotas {
	struct database *database; /* NULL until there is a module */
	unsigned int generation;
	struct quota_list kept;
	bool loaded, changed;
	uint64_t due_ns;
};

static const char *const migrations[] = {
	"CREATE TABLE quotas (kind INTEGER, id INTEGER, max_tiles INTEGER, epoch INTEGER, cgroup TEXT)",
	NULL,
};

static bool add(struct quota_list *list, const struct quota *values, const char *cgroup)
{
	struct quota *quota = malloc(sizeof(*quota) + strlen(cgroup) + 1);

	if (!quota)
		return false;
	*quota = *values;
	memcpy(quota->cgroup, cgroup, strlen(cgroup) + 1);
	LIST_INSERT_HEAD(list, quota, link);
	return true;
}

static void clear(struct quota_list *list)
{
	for (struct quota *quota = LIST_FIRST(list), *next; quota; quota = next) {
		next = LIST_NEXT(quota, link);
		free(quota);
	}
	LIST_INIT(list);
}

static struct quota *find(const struct quota_list *list, enum asicmon_quota_kind kind, uint64_t id)
{
	struct quota *quota;

	LIST_FOREACH(quota, list, link) {
		if (quota->kind == kind && quota->id == id)
			break;
	}
	return quota;
}

static bool load(struct quotas *quotas)
{
	struct database *database = quotas->database;
	bool whole = true;
	sqlite3_stmt *row;

	database_begin(database);
	row = database_prepare(database, "SELECT kind, id, max_tiles, epoch, cgroup FROM quotas");
	while (database_step(database, row)) {
		const struct quota values = {
			.kind = sqlite3_column_int(row, 0),
			.id = sqlite3_column_int64(row, 1),
			.max_tiles = sqlite3_column_int64(row, 2),
			.epoch = sqlite3_column_int64(row, 3),
		};

		whole &= add(&quotas->kept, &values,
			     (const char *)sqlite3_column_text(row, 4) ?: "");
	}
	quotas->loaded = !database_commit(database) && whole;
	quotas->generation = database_generation(database);
	if (!quotas->loaded)
		clear(&quotas->kept);
	return quotas->loaded;
}

static void store(struct quotas *quotas)
{
	struct database *database = quotas->database;
	const struct quota *quota;

	database_begin(database);
	database_step(database, database_prepare(database, "DELETE FROM quotas"));
	LIST_FOREACH(quota, &quotas->kept, link) {
		sqlite3_stmt *row =
			database_prepare(database, "INSERT INTO quotas VALUES (?, ?, ?, ?, ?)");

		sqlite3_bind_int(row, 1, (int)quota->kind);
		sqlite3_bind_int64(row, 2, (int64_t)quota->id);
		sqlite3_bind_int64(row, 3, quota->max_tiles);
		sqlite3_bind_int64(row, 4, (int64_t)quota->epoch);
		sqlite3_bind_text(row, 5, quota->cgroup, -1, SQLITE_TRANSIENT);
		database_step(database, row);
	}
	quotas->changed = database_commit(database);
	quotas->generation = database_generation(database);
}

static bool read_module(struct asicmon *host, struct quota_list *list, uint64_t *epoch)
{
	struct asicmon_ledger_get totals;
	int ledger = ledger_open(host), ret;
	struct quota next = { 0 };
	uint32_t held;

	if (ledger < 0)
		return false;
	ret = ledger_get(ledger, &totals);
	close(ledger);
	if (ret)
		return false;
	*epoch = next.epoch = totals.out_epoch;
	while ((ret = asicmon_quota_next(host, &next.kind, &next.id)) > 0) {
		if (asicmon_quota_get(host, next.kind, next.id, &next.max_tiles, &held) ||
		    !add(list, &next, ""))
			return false;
	}
	return !ret;
}

/*
 * Brings @kept and the module in line, and marks what stands for it in @live.
 * Returns whether @kept changed, or was freed.
 */
static bool follow(struct asicmon *host, struct quota *kept, struct quota_list *live,
		   uint64_t epoch)
{
	bool by_path = kept->kind == ASICMON_QUOTA_CGROUP;
	bool was_set = kept->epoch == epoch && (kept->id || !by_path);
	uint64_t id = *kept->cgroup ? cgroup_to_id(kept->cgroup) : kept->id;
	struct quota *now = was_set ? find(live, kept->kind, kept->id) : NULL;
	bool changed = now && now->max_tiles != kept->max_tiles;

	if (was_set ? !now : by_path && !*kept->cgroup) {
		LIST_REMOVE(kept, link);
		free(kept);
		return true;
	}
	if (now) {
		kept->max_tiles = now->max_tiles;
		now->known = true;
	}
	if (kept->epoch == epoch && kept->id == id)
		return changed;

	/* The module is new, or the cgroup has gone or come. What was set meanwhile wins. */
	if (was_set)
		asicmon_quota_set(host, kept->kind, kept->id, ASICMON_NO_QUOTA);
	now = find(live, kept->kind, id);
	if (now) {
		kept->max_tiles = now->max_tiles;
		now->known = true;
	} else if (by_path && !id) {
		log_info("the quota of %s waits for that cgroup", kept->cgroup);
	} else if (asicmon_quota_set(host, kept->kind, id, kept->max_tiles)) {
		/* It stays as not set in this module, for the next review to try again. */
		kept->epoch = 0;
		return was_set;
	}
	kept->id = id;
	kept->epoch = epoch;
	return true;
}

static void merge(struct agent *agent, struct quota_list *live, uint64_t epoch)
{
	struct quotas *quotas = agent->quotas;
	char cgroup[PATH_MAX];
	struct quota *quota;

	for (struct quota *kept = LIST_FIRST(&quotas->kept), *next; kept; kept = next) {
		next = LIST_NEXT(kept, link);
		quotas->changed |= follow(agent->host, kept, live, epoch);
	}
	LIST_FOREACH(quota, live, link) {
		if (quota->known)
			continue;
		if (quota->kind != ASICMON_QUOTA_CGROUP || !cgroup_from_id(quota->id, cgroup))
			cgroup[0] = '\0';
		quotas->changed |= add(&quotas->kept, quota, cgroup);
	}
	if (quotas->changed || quotas->generation != database_generation(quotas->database))
		store(quotas);
}

static void review(struct agent *agent)
{
	struct quotas *quotas = agent->quotas;
	struct quota_list live = { 0 };
	uint64_t epoch;

	quotas->due_ns = monotonic_ns() + REVIEW_PERIOD_NS;
	if (agent->options.state_dir && read_module(agent->host, &live, &epoch)) {
		if (!quotas->database)
			quotas->database =
				database_open(agent->options.state_dir, "quotas", migrations);
		if (quotas->database && (quotas->loaded || load(quotas)))
			merge(agent, &live, epoch);
	}
	clear(&live);
}

static void after_round(struct agent *agent)
{
	if (monotonic_ns() >= agent->quotas->due_ns)
		review(agent);
}

static int start(struct agent *agent)
{
	agent->quotas = calloc(1, sizeof(*agent->quotas));
	if (!agent->quotas)
		return agent_out_of_memory();
	review(agent);
	return 0;
}

static void stop(struct agent *agent)
{
	if (!agent->quotas)
		return;
	review(agent);
	clear(&agent->quotas->kept);
	if (agent->quotas->database)
		database_close(agent->quotas->database);
	free(agent->quotas);
}

/* It comes before health, so that quotas are in force when the first verdict frees a device. */
const struct agent_part quotas_part = {
	.start = start,
	.stop = stop,
	.after_round = after_round,
	.after_scan = review,
};
