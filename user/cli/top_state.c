// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/plot.h"
#include "cli/top.h"
#include "client/client.h"
#include "common/json_value.h"
#include "common/log.h"
#include "lib/clock.h"
#include "sampler/report.h"

/* A stopped agent must not freeze the keys. */
#define PATIENCE_MS 400

const struct top_figure_names top_figures[TOP_FIGURE_COUNT + 1] = {
	[TOP_LOAD] = { "load", "Load", "device_utilization", NULL, 1 },
	[TOP_MEMORY] = { "memory", "Memory", "memory_used", "memory_total", 0 },
	[TOP_TEMPERATURE] = { "temperature", "Heat", "temperature", NULL, 100 },
	[TOP_POWER] = { "power", "Power", "power", "power_limit", 0 },
	[TOP_BY_ID] = { .word = "id" },
};

/* NULL unless the agent answers in time. */
static json_t *ask_agent(const char *path)
{
	json_t *reply;

	if (client_exchange("GET", path, NULL, PATIENCE_MS, &reply) == 200)
		return reply;
	json_decref(reply);
	return NULL;
}

/* Releases @report. */
static void replace_list(json_t **list, json_t *report, const char *key)
{
	json_decref(*list);
	*list = json_incref(json_object_get(report, key));
	json_decref(report);
}

const struct asicmon_metric *top_metric(const struct watched_device *watched, const char *name)
{
	return asicmon_sample_find(watched->sample, ASICMON_WHOLE_DEVICE, name);
}

static int add_trails(struct top *top)
{
	struct top_trail *trails = reallocarray(top->trails, top->watch.count + 1, sizeof(*trails));
	size_t *shown = reallocarray(top->shown, top->watch.count + 1, sizeof(*shown));

	top->trails = trails ?: top->trails;
	top->shown = shown ?: top->shown;
	if (!trails || !shown) {
		log_error("out of memory");
		return -ENOMEM;
	}
	for (; top->trail_count < top->watch.count; top->trail_count++) {
		struct top_trail *trail = &trails[top->trail_count];

		trail->seen = 0;
		trail->asked = false;
		for (int i = 0; i < TOP_FIGURE_COUNT * TOP_TRAIL_LENGTH; i++)
			trail->values[i / TOP_TRAIL_LENGTH][i % TOP_TRAIL_LENGTH] = NAN;
	}
	return 0;
}

static void extend_trail(struct top_trail *trail, const struct watched_device *watched)
{
	for (int figure = 0; figure < TOP_FIGURE_COUNT; figure++) {
		double *values = trail->values[figure];

		memmove(values, values + 1, (TOP_TRAIL_LENGTH - 1) * sizeof(*values));
		values[TOP_TRAIL_LENGTH - 1] =
			asicmon_metric_value(top_metric(watched, top_figures[figure].metric));
	}
	trail->seen = MIN(trail->seen + 1, TOP_TRAIL_LENGTH);
}

/* So that the plots are full from the first moment. Only a device that is looked at needs it. */
static void complete_trail(const struct top *top, size_t index)
{
	struct top_trail *trail = &top->trails[index];
	double columns[TOP_TRAIL_LENGTH];
	struct text path = { 0 };
	json_t *history;
	int status;

	if (trail->asked || top->watch.source.sampler || !top->faults)
		return;
	text_append(&path, "/v1/devices/");
	client_append_encoded(&path, asicmon_device_id(top->watch.devices[index].device));
	text_append(&path, "/history");
	status = client_exchange("GET", text_string(&path), NULL, PATIENCE_MS, &history);
	/* A busy agent is asked again. */
	trail->asked = status >= 0;
	for (int figure = 0; status == 200 && figure < TOP_FIGURE_COUNT; figure++) {
		const json_t *metric = json_object_get(json_object_get(history, "metrics"),
						       top_figures[figure].metric);

		plot_resample(history, json_object_get(metric, "values"),
			      (double)top->interval_ns / NSEC_PER_MSEC, columns, TOP_TRAIL_LENGTH);
		memcpy(trail->values[figure], columns,
		       (TOP_TRAIL_LENGTH - trail->seen) * sizeof(*columns));
	}
	json_decref(history);
	text_free(&path);
}

int top_update(struct top *top)
{
	int err = watch_update(&top->watch) ?: add_trails(top);
	const struct sampler *own = top->watch.source.sampler;

	if (err)
		return err;
	for (size_t i = 0; i < top->watch.count; i++)
		extend_trail(&top->trails[i], &top->watch.devices[i]);
	replace_list(&top->faults, own ? NULL : ask_agent("/v1/faults"), "faults");
	if (own)
		replace_list(&top->processes, report_processes(own), "processes");
	else
		replace_list(&top->processes, top->faults ? ask_agent("/v1/processes") : NULL,
			     "processes");
	return 0;
}

static bool matches(const struct top *top, const char *text)
{
	return strcasestr(text, top->filter);
}

static bool process_matches(const struct top *top, const json_t *process)
{
	const json_t *uid = json_object_get(process, "uid");
	const struct passwd *user;
	char pid[24];

	snprintf(pid, sizeof(pid), "%lld", json_integer_value(json_object_get(process, "pid")));
	if (!strcmp(pid, top->filter) || matches(top, json_member_text(process, "command")) ||
	    matches(top, json_member_text(process, "cgroup")))
		return true;
	user = json_is_integer(uid) ? getpwuid(json_integer_value(uid)) : NULL;
	return user && matches(top, user->pw_name);
}

static bool device_matches(const struct top *top, const struct watched_device *watched)
{
	const struct asicmon_device_info *info = asicmon_sample_info(watched->sample);

	return matches(top, info->id) || matches(top, info->driver) ||
	       !strcasecmp(info->uuid, top->filter) ||
	       matches(top, asicmon_health_name(info->health));
}

static bool user_matches(const struct top *top, const struct watched_device *watched)
{
	const json_t *process;
	size_t i;

	for (int tile = 0; tile < watched->tile_count; tile++) {
		const struct tile_owner *owner = &watched->tiles[tile].owner;
		const struct passwd *user = owner->known ? getpwuid(owner->uid) : NULL;

		if (user && matches(top, user->pw_name))
			return true;
	}
	json_array_foreach(top->processes, i, process) {
		if (!strcmp(json_member_text(process, "device"),
			    asicmon_device_id(watched->device)) &&
		    process_matches(top, process))
			return true;
	}
	return false;
}

/* The largest first; what has no value comes last either way. */
static int compare_figures(double a, double b, bool reverse)
{
	if (isnan(a) || isnan(b))
		return !isnan(b) - !isnan(a);
	return reverse ? (a > b) - (a < b) : (a < b) - (a > b);
}

static int compare_devices(const void *left, const void *right, void *context)
{
	const struct top *top = context;
	const struct watched_device *a = &top->watch.devices[*(const size_t *)left];
	const struct watched_device *b = &top->watch.devices[*(const size_t *)right];
	const char *id_a = asicmon_device_id(a->device), *id_b = asicmon_device_id(b->device);
	/* A PCI address is in hex, where digits do not count as a number does. */
	int by_id = strchr(id_a, ':') || strchr(id_b, ':') ? strcmp(id_a, id_b) :
							     strverscmp(id_a, id_b);
	const char *metric = top_figures[top->sort].metric;

	if (!metric)
		return top->reverse ? -by_id : by_id;
	return compare_figures(asicmon_metric_value(top_metric(a, metric)), asicmon_metric_value(top_metric(b, metric)), top->reverse) ?:
		       by_id;
}

void top_arrange(struct top *top)
{
	top->shown_count = top->cursor = 0;
	for (size_t i = 0; i < top->watch.count; i++) {
		const struct watched_device *watched = &top->watch.devices[i];

		if (device_matches(top, watched) || user_matches(top, watched))
			top->shown[top->shown_count++] = i;
	}
	qsort_r(top->shown, top->shown_count, sizeof(*top->shown), compare_devices, top);
	for (size_t i = 0; top->has_chosen && i < top->shown_count; i++) {
		if (top->shown[i] == top->chosen)
			top->cursor = i;
	}
	if (top->shown_count)
		complete_trail(top, top->shown[top->cursor]);
}

void top_move_cursor(struct top *top, long distance)
{
	if (!top->shown_count)
		return;
	top->cursor = MIN(MAX((long)top->cursor + distance, 0), (long)top->shown_count - 1);
	top->chosen = top->shown[top->cursor];
	top->has_chosen = true;
}

const struct watched_device *top_selected(const struct top *top)
{
	return top->shown_count ? &top->watch.devices[top->shown[top->cursor]] : NULL;
}

static const struct watched_device *find_shown(const struct top *top, const char *id)
{
	for (size_t i = 0; i < top->shown_count; i++) {
		const struct watched_device *watched = &top->watch.devices[top->shown[i]];

		if (!strcmp(asicmon_device_id(watched->device), id))
			return watched;
	}
	return NULL;
}

double top_process_figure(const json_t *process, enum top_figure figure)
{
	const json_t *metric =
		json_object_get(json_object_get(process, "metrics"), top_figures[figure].metric);
	const json_t *value = json_object_get(metric, "value");

	return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool comes_before(const struct top *top, const json_t *a, const json_t *b)
{
	enum top_figure figure = top->sort == TOP_MEMORY ? TOP_MEMORY : TOP_LOAD;

	return top->sort != TOP_BY_ID &&
	       compare_figures(top_process_figure(a, figure), top_process_figure(b, figure),
			       top->reverse) < 0;
}

json_t *top_shown_processes(const struct top *top)
{
	json_t *shown = json_array(), *process;
	size_t i;

	json_array_foreach(top->processes, i, process) {
		const struct watched_device *watched =
			find_shown(top, json_member_text(process, "device"));
		size_t place = json_array_size(shown);

		if (!watched || !(device_matches(top, watched) || process_matches(top, process)))
			continue;
		while (place && comes_before(top, process, json_array_get(shown, place - 1)))
			place--;
		json_array_insert(shown, place, process);
	}
	return shown;
}

bool top_shows_fault(const struct top *top, const json_t *fault)
{
	const json_t *id;
	size_t i;

	json_array_foreach(json_object_get(fault, "affects"), i, id) {
		if (find_shown(top, json_string_value(id) ?: ""))
			return true;
	}
	return matches(top, json_member_text(fault, "device")) ||
	       matches(top, json_member_text(fault, "type"));
}

void top_close(struct top *top)
{
	json_decref(top->processes);
	json_decref(top->faults);
	free(top->shown);
	free(top->trails);
	watch_close(&top->watch);
}
