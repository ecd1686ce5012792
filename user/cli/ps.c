// SPDX-License-Identifier: MIT
#include "cli/ps.h"

#include "cli/command.h"
#include "cli/source.h"
#include "common/json_value.h"
#include "common/log.h"
#include "sampler/report.h"

static const char help[] = "Usage: asicmon ps [OPTION...] [DEVICE...]\n"
			   "Show each process's load and memory on each accelerator.\n"
			   "\n"
			   "      --by process|cgroup  A row for each process, or for each cgroup\n"
			   "      --json               Write JSON\n"
			   "      --csv                Write CSV\n"
			   "      --sysroot DIR        Read DIR/sys and DIR/proc, not this host's\n"
			   "  -h, --help               Show this help\n";

struct ps_options {
	bool help, by_cgroup, json, csv;
	const char *sysroot;
	char **devices; /* up to a NULL */
};

static int parse_options(int argc, char **argv, struct ps_options *options)
{
	static const struct option long_options[] = {
		{ "by", required_argument, NULL, 'b' }, { "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'c' },	{ "sysroot", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },	{ 0 },
	};
	int option;

	while ((option = next_option(argc, argv, ":h", long_options)) != -1) {
		if (option == '?')
			return EXIT_USAGE;
		if (option == 'b' && strcmp(optarg, "process") != 0 &&
		    strcmp(optarg, "cgroup") != 0)
			return usage_error("ps", "--by takes process or cgroup, not '%s'", optarg);
		if (option == 'b')
			options->by_cgroup = !strcmp(optarg, "cgroup");
		if (option == 's')
			options->sysroot = optarg;
		options->json |= option == 'j';
		options->csv |= option == 'c';
		options->help |= option == 'h';
	}
	options->devices = argv + optind;
	return options->json && options->csv ? usage_error("ps", "choose one of --json and --csv") :
					       0;
}

static bool all_exist(struct asicmon *host, char **ids)
{
	for (; *ids; ids++) {
		struct asicmon_device *device;

		if (asicmon_find(host, *ids, &device)) {
			log_error("no device '%s'; 'asicmon stat' lists them", *ids);
			return false;
		}
		asicmon_device_unref(device);
	}
	return true;
}

static void keep_devices(json_t *rows, char **ids)
{
	for (size_t i = json_array_size(rows); *ids && i--;) {
		const char *device = json_member_text(json_array_get(rows, i), "device");
		char **id = ids;

		while (*id && strcmp(*id, device) != 0)
			id++;
		if (!*id)
			json_array_remove(rows, i);
	}
}

static int print_report(json_t *report, const struct ps_options *options)
{
	json_t *rows = json_object_get(report, "processes");
	json_t *incomplete = json_object_get(report, "incomplete"), *gap;
	struct text out = { 0 };
	int status;
	size_t i;

	keep_devices(rows, options->devices);
	keep_devices(incomplete, options->devices);
	if (options->by_cgroup) {
		if (json_object_set_new(report, "cgroups", ps_sum_by_cgroup(rows)))
			out.failed = true;
		json_object_del(report, "processes");
		rows = json_object_get(report, "cgroups");
	}
	if (options->json)
		json_append_line(&out, report);
	else if (json_array_size(rows) || options->csv)
		ps_write_table(rows, options->by_cgroup, options->csv, &out);
	else
		log_info("no process is known to be using an accelerator");
	status = print_text(&out);
	text_free(&out);

	json_array_foreach(options->json ? NULL : incomplete, i, gap)
		log_info("%s: processes may be missing: %s", json_member_text(gap, "device"),
			 json_member_text(gap, "reason"));
	return status;
}

static int run(int argc, char **argv)
{
	struct ps_options options = { .devices = argv + argc };
	int status = parse_options(argc, argv, &options);
	json_t *report = NULL;
	struct source source;
	struct asicmon *host;

	if (status || options.help)
		return status ?: print_string(help);
	if (source_open(&source, options.sysroot, 0))
		return EXIT_FAILURE;
	source.options.processes = true;
	if (!source_refresh(&source, &host) && all_exist(host, options.devices))
		report = source_report(&source, "/v1/processes", report_processes);
	status = report ? print_report(report, &options) : EXIT_FAILURE;
	json_decref(report);
	source_close(&source);
	return status;
}

const struct command ps_command = {
	.name = "ps",
	.summary = "Show which processes use each device",
	.run = run,
};
