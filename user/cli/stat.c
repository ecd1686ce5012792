// SPDX-License-Identifier: MIT
#include "cli/stat.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <time.h>

#include "cli/command.h"
#include "cli/holder.h"
#include "common/parse.h"
#include "lib/clock.h"

#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)
#define MIN_INTERVAL (10 * MILLISECOND)
#define MAX_INTERVAL (86400 * SECOND)
/* What tile percentages cover when no interval is given. */
#define TILE_WINDOW (500 * MILLISECOND)
/* Past the window, how to wait for counters whose own timer is slower. */
#define TILE_RETRY_DELAY (100 * MILLISECOND)
#define TILE_RETRIES 20

static const char help[] =
	"Usage: asicmon stat [OPTION...] [DEVICE...]\n"
	"Show the load, memory, temperature and power of each accelerator.\n"
	"A DEVICE is an id, such as 0000:03:00.0 or sim0, or a UUID.\n"
	"\n"
	"  -a, --all               List every metric, and why any has no value\n"
	"      --tiles             Show how each tile spends its time\n"
	"  -i, --interval SECONDS  Report again and again, this far apart (2, 0.5, 100ms)\n"
	"  -c, --count COUNT       Stop after COUNT reports, by default a second apart\n"
	"  -t, --timestamp         Give the time of each report\n"
	"      --json              Write JSON, one line for each report\n"
	"      --csv               Write CSV, one row for each metric or tile\n"
	"      --sysroot DIR       Read DIR/sys and DIR/proc, not this host's\n"
	"  -h, --help              Show this help\n"
	"\n"
	"With --tiles:\n"
	"      --skip-idle         Leave out tiles that did no work\n"
	"  -u, --user USER         Show only tiles that USER holds\n"
	"  -p, --pid PID           Show only tiles that process PID holds\n";

struct stat_options {
	bool help, all, tiles, timestamp, json, csv;
	uint64_t interval_ns; /* 0 if not given */
	int64_t count; /* 0 if not given */
	const char *sysroot;
	struct tile_filter filter;
};

enum {
	OPTION_TILES = 256,
	OPTION_JSON,
	OPTION_CSV,
	OPTION_SYSROOT,
	OPTION_SKIP_IDLE,
};

static const struct option long_options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "tiles", no_argument, NULL, OPTION_TILES },
	{ "interval", required_argument, NULL, 'i' },
	{ "count", required_argument, NULL, 'c' },
	{ "timestamp", no_argument, NULL, 't' },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "csv", no_argument, NULL, OPTION_CSV },
	{ "sysroot", required_argument, NULL, OPTION_SYSROOT },
	{ "help", no_argument, NULL, 'h' },
	{ "skip-idle", no_argument, NULL, OPTION_SKIP_IDLE },
	{ "user", required_argument, NULL, 'u' },
	{ "pid", required_argument, NULL, 'p' },
	{ 0 },
};

static int parse_value(int option, const char *value, struct stat_options *options)
{
	int64_t pid;

	switch (option) {
	case 'i':
		if (parse_duration_ns(value, &options->interval_ns) ||
		    options->interval_ns < MIN_INTERVAL || options->interval_ns > MAX_INTERVAL)
			return usage_error(
				"stat", "the interval must be from 10ms to 24h, not '%s'", value);
		return 0;
	case 'c':
		if (parse_integer(value, 1, INT64_MAX, &options->count))
			return usage_error("stat", "the count must be 1 or more, not '%s'", value);
		return 0;
	case 'p':
		if (parse_integer(value, 1, INT32_MAX, &pid))
			return usage_error("stat", "'%s' is not a process id", value);
		options->filter.pid = (pid_t)pid;
		return 0;
	case 'u':
		options->filter.by_user = true;
		return holder_parse_user("stat", value, &options->filter.uid);
	case OPTION_SYSROOT:
		options->sysroot = value;
		return *value ? 0 : usage_error("stat", "--sysroot needs a directory");
	default:
		return EXIT_USAGE;
	}
}

static bool *find_flag(int option, struct stat_options *options)
{
	switch (option) {
	case 'h':
		return &options->help;
	case 'a':
		return &options->all;
	case 't':
		return &options->timestamp;
	case OPTION_TILES:
		return &options->tiles;
	case OPTION_JSON:
		return &options->json;
	case OPTION_CSV:
		return &options->csv;
	case OPTION_SKIP_IDLE:
		return &options->filter.skip_idle;
	default:
		return NULL;
	}
}

static int parse_options(int argc, char **argv, struct stat_options *options)
{
	const struct tile_filter *filter = &options->filter;
	int option;

	while ((option = next_option(argc, argv, ":ai:c:thu:p:", long_options)) != -1) {
		bool *flag = find_flag(option, options);

		if (flag)
			*flag = true;
		else if (parse_value(option, optarg, options))
			return EXIT_USAGE;
	}

	if (options->json && options->csv)
		return usage_error("stat", "choose one of --json and --csv");
	if (options->all && options->tiles)
		return usage_error("stat", "choose one of --all and --tiles");
	if (!options->tiles && (filter->skip_idle || filter->by_user || filter->pid))
		return usage_error("stat", "--skip-idle, --user and --pid need --tiles");
	return 0;
}

static stat_writer *choose_writer(const struct stat_options *options)
{
	if (options->json)
		return stat_write_json;
	if (options->tiles)
		return options->csv ? stat_write_tiles_csv : stat_write_tiles;
	if (options->csv)
		return stat_write_metrics_csv;
	return options->all ? stat_write_metrics : stat_write_summary;
}

static int update_at(struct watch *watch, uint64_t time_ns)
{
	const struct timespec time = { (time_t)(time_ns / SECOND), (long)(time_ns % SECOND) };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
		;
	return watch_update(watch);
}

static int take_second_reading(struct watch *watch, uint64_t window_ns)
{
	int err = 0;

	for (int i = 0; i <= TILE_RETRIES && !err && watch_needs_second_reading(watch); i++)
		err = update_at(watch, monotonic_ns() + (i ? TILE_RETRY_DELAY : window_ns));
	return err;
}

/* RFC 3339, in UTC. */
static void append_current_time(struct text *text)
{
	struct timespec now;
	struct tm utc;

	clock_gettime(CLOCK_REALTIME, &now);
	gmtime_r(&now.tv_sec, &utc);
	text_printf(text, "%04d-%02d-%02dT%02d:%02d:%02d.%03lluZ", utc.tm_year + 1900,
		    utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
		    now.tv_nsec / MILLISECOND);
}

static int print_report(const struct watch *watch, const struct stat_options *options, bool first)
{
	struct stat_report report = {
		.watch = watch,
		.tiles = options->tiles ? &options->filter : NULL,
		.first = first,
	};
	bool for_people = !options->json && !options->csv;
	struct text time = { 0 };
	struct text out = { 0 };
	int status;

	if (for_people && !watch->count)
		return EXIT_SUCCESS;

	if (options->timestamp) {
		append_current_time(&time);
		report.time = text_string(&time);
	}
	if (for_people && !first)
		text_append_char(&out, '\n');
	if (for_people && report.time)
		text_printf(&out, "%s\n", report.time);
	choose_writer(options)(&report, &out);

	status = print_text(&out);
	text_free(&out);
	text_free(&time);
	return status;
}

static int print_reports(struct watch *watch, const struct stat_options *options)
{
	uint64_t interval_ns = options->interval_ns ? options->interval_ns : SECOND;
	int64_t count = options->count;
	uint64_t due_ns;

	if (!count)
		count = options->interval_ns ? INT64_MAX : 1;
	if (!watch->count)
		source_explain_empty(&watch->source);
	if (options->tiles &&
	    take_second_reading(watch, options->interval_ns ? interval_ns : TILE_WINDOW))
		return EXIT_FAILURE;

	due_ns = monotonic_ns();
	for (int64_t done = 1;; done++) {
		int status = print_report(watch, options, done == 1);
		uint64_t now_ns = monotonic_ns();

		if (status || done == count)
			return status;
		/* Keep to the beat, but do not make up for reports missed while stopped. */
		due_ns = MAX(due_ns + interval_ns, now_ns);
		if (update_at(watch, due_ns))
			return EXIT_FAILURE;
	}
}

static int run_stat(int argc, char **argv)
{
	struct stat_options options = { 0 };
	struct watch watch;
	int status = parse_options(argc, argv, &options);

	if (status)
		return status;
	if (options.help)
		return print_string(help);

	if (watch_open(&watch, options.sysroot, options.interval_ns, argv + optind))
		status = EXIT_FAILURE;
	else
		status = print_reports(&watch, &options);
	watch_close(&watch);
	return status;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Show the metrics of devices or tiles",
	.run = run_stat,
};
