// SPDX-License-Identifier: MIT
/* Starts the rest, and sees to the chores: traces that still wait for the store, and old ones. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "atrace/collect/protocol.h"
#include "collect.h"
#include "common/collection_id.h"
#include "lib/clock.h"

#define FIRST_RETRY_NS NSEC_PER_SEC
#define LONGEST_RETRY_NS (300 * NSEC_PER_SEC)
#define EXPIRY_PERIOD_S 86400

bool collect_admits(const struct collector *collector, struct api_request *request)
{
	if (!api_token_name(request) || collector->settings.remote)
		return true;
	api_refuse(request, API_FORBIDDEN,
		   "remote collecting is off on this host; set remote = yes in [collect]");
	return false;
}

bool collect_check_id(struct api_request *request, const char *id)
{
	if (collection_id_time(id) >= 0)
		return true;
	api_refuse(request, API_BAD_REQUEST, "'%.60s' is not a collection's id", id);
	return false;
}

/* Without opendir(), whose buffer would stay in the heap of an agent that never traces. */
static bool has_entries(const struct collector *collector, const char *name)
{
	json_t *path = collect_path(collector, name);
	int folder = open(json_string_value(path) ?: "", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct dirent64 entries[4];
	const struct dirent64 *entry;
	bool found = false;
	ssize_t size;

	json_decref(path);
	if (folder < 0)
		return false;
	size = getdents64(folder, entries, sizeof(entries));
	for (ssize_t at = 0; at < size; at += entry->d_reclen) {
		entry = (const struct dirent64 *)((const char *)entries + at);
		found |= entry->d_name[0] != '.';
	}
	close(folder);
	return found;
}

static void set_timer(void *context)
{
	struct collector *collector = context;

	loop_set_deadline(collector->timer, MIN(collector->retry_ns, collector->expire_ns));
}

void collect_retry_soon(struct collector *collector)
{
	collector->retry_delay_ns = FIRST_RETRY_NS;
	collector->retry_ns = MIN(collector->retry_ns, monotonic_ns() + FIRST_RETRY_NS);
	set_timer(collector);
}

static void start_chore(struct collector *collector, const char *program, const char *task)
{
	child_start(&collector->chore, collector->agent->loop, program,
		    collect_make_order(collector, task, NULL));
}

static void do_chores(void *context)
{
	struct collector *collector = context;
	uint64_t now_ns = monotonic_ns();

	/* The one that is running sets the timer as it ends. */
	if (collector->chore.pid)
		return;
	if (now_ns >= collector->retry_ns) {
		collector->retry_ns = LOOP_NEVER;
		if (has_entries(collector, SPOOL_NAME)) {
			start_chore(collector, CAPTURE_PROGRAM, "resume");
			collector->retry_ns = now_ns + collector->retry_delay_ns;
			collector->retry_delay_ns =
				MIN(collector->retry_delay_ns * 3 / 2, LONGEST_RETRY_NS);
		}
	} else if (now_ns >= collector->expire_ns) {
		collector->expire_ns = now_ns + EXPIRY_PERIOD_S * NSEC_PER_SEC;
		if (collector->settings.location || has_entries(collector, DEFAULT_STORE_NAME))
			start_chore(collector, UPLOAD_PROGRAM, "expire");
	}
	set_timer(collector);
}

static int start(struct agent *agent)
{
	struct collector *collector = calloc(1, sizeof(*collector));

	agent->collector = collector;
	if (!collector)
		return agent_out_of_memory();
	collector->agent = agent;
	if (collect_read_settings(collector))
		return -EINVAL;
	if (collector->settings.kineto)
		kineto_start(&collector->kineto, agent->loop, collector->settings.kineto_dir);

	collector->chore = (struct child){ .ended = set_timer, .context = collector };
	collector->timer = loop_add(agent->loop, -1, do_chores, collector);
	if (!collector->timer)
		return agent_out_of_memory();
	collector->retry_delay_ns = FIRST_RETRY_NS;
	/* Hosts that share a store, and were started together, must not all sweep it at once. */
	collector->expire_ns = monotonic_ns() + arc4random_uniform(EXPIRY_PERIOD_S) * NSEC_PER_SEC;
	set_timer(collector);
	return captures_add_routes(collector) ?: queries_add_routes(collector);
}

static void stop(struct agent *agent)
{
	struct collector *collector = agent->collector;

	if (!collector)
		return;
	captures_stop(collector);
	queries_stop(collector);
	kineto_stop(&collector->kineto);
	child_abandon(&collector->chore);
	child_abandon(&collector->automatic);
	loop_remove(collector->timer);
	free(collector);
	agent->collector = NULL;
}

static void after_round(struct agent *agent)
{
	if (agent->collector)
		kineto_check_for_lag(&agent->collector->kineto);
}

const struct agent_part collect_part = { .start = start, .stop = stop, .after_round = after_round };
