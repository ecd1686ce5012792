// SPDX-License-Identifier: MIT
#include "automatic.h"

#include <limits.h>
#include <stdio.h>

#include "atrace/collect/protocol.h"
#include "collect.h"
#include "common/log.h"
#include "lib/clock.h"

static bool is_in_use(const struct agent *agent, const char *device)
{
	json_t *found = json_pack("{s:[], s:[]}", "pids", "cgroups");
	bool used = holders_of_device(agent, device, found) &&
		    (json_array_size(json_object_get(found, "pids")) ||
		     json_array_size(json_object_get(found, "cgroups")));

	json_decref(found);
	return used;
}

/* It is the ordinary command, which comes back through the API as the agent's own user. */
static int run(struct collector *collector, const char *device, int64_t duration_ms,
	       const char *note)
{
	char duration[32], run_dir[PATH_MAX + 32], cache[PATH_MAX + 32];
	const char *arguments[] = {
		"atrace", "collect", "--device",    device,    "--duration", duration,
		"--note", note,	     "--no-report", "--quiet", NULL,
	};
	const char *variables[] = { run_dir, cache, NULL };
	json_t *folder = collect_path(collector, "cache");

	snprintf(duration, sizeof(duration), "%lldms", (long long)duration_ms);
	snprintf(run_dir, sizeof(run_dir), "ASICMON_RUN_DIR=%s",
		 collector->agent->options.sampler.run_dir);
	snprintf(cache, sizeof(cache), "XDG_CACHE_HOME=%s", json_string_value(folder) ?: "");
	json_decref(folder);
	return child_start_command(&collector->automatic, collector->agent->loop, COLLECT_PROGRAM,
				   arguments, variables);
}

void collect_for_fault(struct agent *agent, const struct policy *policy, const char *device,
		       const char *fault_id, const char *fault_type)
{
	struct collector *collector = agent->collector;
	uint64_t now_ns = monotonic_ns();
	char note[2 * POLICY_NAME_SIZE];

	if (!collector)
		return;
	if (policy->dry_run) {
		log_info("%s: dry run: would trace for fault %s", device, fault_id);
	} else if (collector->automatic.pid ||
		   (collector->automatic_ns &&
		    now_ns - collector->automatic_ns < policy->trace_every_ms * NSEC_PER_MSEC)) {
		log_info("%s: no trace for fault %s, so soon after the last", device, fault_id);
	} else if (!is_in_use(agent, device)) {
		log_info("%s: no trace for fault %s, as nothing is known to use it", device,
			 fault_id);
	} else {
		snprintf(note, sizeof(note), "fault %s, %s", fault_id, fault_type);
		log_info("%s: tracing its processes for %s", device, note);
		if (!run(collector, device, policy->trace_duration_ms, note))
			collector->automatic_ns = now_ns;
	}
}
