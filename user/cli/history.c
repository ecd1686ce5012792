// SPDX-License-Identifier: MIT
#include "cli/history.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/manage.h"
#include "cli/plot.h"
#include "cli/watch.h"
#include "common/log.h"
#include "common/parse.h"
#include "lib/clock.h"

#define USUAL_WIDTH 80

static const char help[] =
	"Usage: asicmon history [OPTION...] [DEVICE...]\n"
	"Show the minimum, mean, percentiles and maximum of recent values, from the agent.\n"
	"\n"
	"      --last TIME    Only so far back (30s, 5m); by default all that is kept\n"
	"      --metric NAME  Only this metric\n"
	"      --json         Write JSON, with every sample\n"
	"      --csv          Write CSV\n"
	"  -h, --help         Show this help\n";

static void write_report(const struct manage_call *call, const json_t *report, struct text *out)
{
	const json_t *devices = json_object_get(report, "devices"), *device;
	struct winsize screen = { 0 };
	size_t i;

	if (call->csv) {
		history_write_csv(devices, out);
		return;
	}
	plot_init();
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen);
	json_array_foreach(devices, i, device) {
		text_append(out, i ? "\n" : "");
		history_write_table(device, screen.ws_col ?: USUAL_WIDTH, out);
	}
}

/* Returns whether the device has it. */
static bool keep_metric(json_t *device, const char *name)
{
	json_t *metric = json_object_get(json_object_get(device, "metrics"), name);

	json_object_set_new(device, "metrics", json_pack("{s:O*}", name, metric) ?: json_object());
	return metric;
}

/* A device that has only just come is not in the agent's history yet. */
static json_t *fetch_device(const char *id, const char *query)
{
	struct text path = { 0 };
	json_t *reply;
	int status;

	text_append(&path, "/v1/devices/");
	client_append_encoded(&path, id);
	text_printf(&path, "/history%s", query);
	status = client_exchange("GET", text_string(&path), NULL, CLIENT_TIMEOUT_MS, &reply);
	text_free(&path);
	if (status == 200)
		return reply;
	if (status != 404)
		log_error("%s", status < 0 ? "the agent does not answer" :
					     json_member_text(reply, "error"));
	json_decref(reply);
	if (status != 404)
		return NULL;
	return json_pack("{s:o, s:n, s:[], s:{}}", "id", json_any_string(id), "step_ms", "ages_ms",
			 "metrics");
}

static json_t *fetch_report(const struct watch *watch, const char *query, const char *metric)
{
	bool found = !metric || !watch->count;
	json_t *devices = json_array();

	for (size_t i = 0; i < watch->count; i++) {
		json_t *device = fetch_device(asicmon_device_id(watch->devices[i].device), query);

		if (!device)
			goto fail;
		if (metric)
			found |= keep_metric(device, metric);
		if (json_array_append_new(devices, device) || history_summarise(device)) {
			log_error("out of memory");
			goto fail;
		}
	}
	if (found)
		return json_pack("{s:o}", "devices", devices);
	log_error("no history of '%s'; the agent keeps the metrics that [history] names", metric);
fail:
	json_decref(devices);
	return NULL;
}

static bool agent_runs(void)
{
	struct asicmon *host = NULL;
	bool running = !asicmon_open(NULL, &host) && asicmon_agent_running(host);

	asicmon_close(host);
	if (!running)
		log_error("the agent keeps the history, and is not running; start asicmond");
	return running;
}

static int run(int argc, char **argv)
{
	const char *last = NULL, *metric = NULL;
	const struct manage_option options[] = {
		{ "last", .value = &last },
		{ "metric", .value = &metric },
		{ 0 },
	};
	const struct manage_syntax syntax = { help, options, .has_csv = true, .most = INT_MAX };
	struct manage_call call;
	int status = manage_parse(argc, argv, &syntax, &call);
	json_t *report = NULL;
	struct watch watch;
	char query[48] = "";
	uint64_t span_ns;

	if (status != MANAGE_GO_ON)
		return status;
	if (last && (parse_duration_ns(last, &span_ns) || !span_ns))
		return usage_error("history", "--last takes a time such as 30s or 5m, not '%s'",
				   last);
	if (last)
		snprintf(query, sizeof(query), "?last=%" PRIu64 "ms", span_ns / NSEC_PER_MSEC);
	if (!agent_runs())
		return EXIT_FAILURE;

	if (!watch_open(&watch, NULL, 0, call.operands))
		report = fetch_report(&watch, query, metric);
	if (report && !watch.count)
		source_explain_empty(&watch.source);
	watch_close(&watch);
	return manage_print(&call, report, write_report);
}

const struct command history_command = {
	.name = "history",
	.summary = "Show how load, memory, heat and power went lately",
	.run = run,
};
