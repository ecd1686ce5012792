// SPDX-License-Identifier: MIT
#include "cli/doctor.h"

#include "cli/bundle.h"
#include "cli/command.h"
#include "common/escape.h"
#include "common/json_value.h"
#include "common/log.h"

#define LINE_WIDTH 80
#define INDENT "    "

static const char help[] =
	"Usage: asicmon doctor [OPTION...] [DEVICE...]\n"
	"Explain every value that is not ok, and every device that is not shown.\n"
	"\n"
	"      --bundle[=FILE]\n"
	"                     Pack this and all else for a bug report into a .tar.gz\n"
	"      --json         Write JSON\n"
	"      --sysroot DIR  Read DIR/sys and DIR/proc, not this host's\n"
	"  -h, --help         Show this help\n";

static void write_member(struct text *out, const char *before, const json_t *object,
			 const char *key)
{
	if (!*json_member_text(object, key))
		return;
	text_append(out, before);
	escape_terminal(out, json_member_text(object, key));
}

static void write_host(struct text *out, const json_t *report)
{
	const char *agent = json_member_text(report, "agent");
	const json_t *spec;
	size_t i, in_use = 0;

	text_printf(out, "Module: %s\n",
		    json_is_true(json_object_get(report, "module")) ?
			    "loaded" :
			    "not loaded, so there are no leases, netlink or cooperating devices");
	text_printf(out, "Agent: %s%s\n", agent,
		    strcmp(agent, "not running") != 0 ? "" :
							", so this command sampled for itself");
	json_array_foreach(json_object_get(report, "specs"), i, spec)
		in_use += *json_member_text(spec, "name") != '\0';
	if (json_is_array(json_object_get(report, "specs")))
		text_printf(out, "Specs: %zu in use\n", in_use);
	json_array_foreach(json_object_get(report, "specs"), i, spec) {
		if (!*json_member_text(spec, "problem"))
			continue;
		write_member(out, "  not loaded: ", spec, "path");
		write_member(out, "\n" INDENT, spec, "problem");
		text_append_char(out, '\n');
	}
}

static void write_finding(struct text *out, const json_t *finding)
{
	size_t i, line_start = out->length;
	const json_t *metric;

	text_printf(out, "  %s:", json_member_text(finding, "status"));
	json_array_foreach(json_object_get(finding, "metrics"), i, metric) {
		if (out->length - line_start + json_string_length(metric) + 1 >= LINE_WIDTH) {
			line_start = out->length + 1;
			text_append(out, "\n " INDENT);
		}
		text_append_char(out, ' ');
		escape_terminal(out, json_string_value(metric));
	}
	write_member(out, "\n" INDENT, finding, "reason");
	write_member(out, "\n" INDENT, finding, "advice");
	text_append_char(out, '\n');
}

static void write_devices(struct text *out, const json_t *report)
{
	const json_t *device, *finding;
	size_t i, j;

	json_array_foreach(json_object_get(report, "devices"), i, device) {
		write_member(out, "\n", device, "id");
		write_member(out, ", driver ", device, "driver");
		write_member(out, ", spec ", device, "spec");
		text_printf(out, ": %lld ok\n", json_integer_value(json_object_get(device, "ok")));
		json_array_foreach(json_object_get(device, "findings"), j, finding)
			write_finding(out, finding);
	}
	json_array_foreach(json_object_get(report, "unwatched"), i, device) {
		write_member(out, "\n", device, "id");
		write_member(out, ", PCI id ", device, "pci");
		write_member(out, ", driver ", device, "driver");
		write_member(out, ": not shown\n" INDENT, device, "reason");
		write_member(out, "\n" INDENT, device, "advice");
		text_append_char(out, '\n');
	}
}

static int print_examination(const struct watch *watch, bool json)
{
	json_t *report = doctor_examine(watch);
	struct text out = { .failed = !report };
	int status;

	if (json) {
		json_append_line(&out, report);
	} else {
		write_host(&out, report);
		write_devices(&out, report);
	}
	status = print_text(&out);
	if (!watch->count)
		log_info("no accelerator is shown; 'asimov new' starts a spec for a new kind");
	text_free(&out);
	json_decref(report);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "bundle", optional_argument, NULL, 'b' },
		{ "json", no_argument, NULL, 'j' },
		{ "sysroot", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *sysroot = NULL, *archive = NULL;
	int option, status = EXIT_FAILURE;
	struct watch watch;
	bool json = false, bundle = false;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		bundle |= option == 'b';
		if (option == 'b')
			archive = optarg;
		else if (option == 'j')
			json = true;
		else if (option == 's')
			sysroot = optarg;
		else
			return option == 'h' ? print_string(help) : EXIT_USAGE;
	}
	if (bundle && argc - optind > !archive)
		return usage_error("doctor", "--bundle takes one file, and no device");
	if (bundle)
		return bundle_write(archive ?: argv[optind], sysroot);
	if (!watch_open(&watch, sysroot, 0, argv + optind))
		status = print_examination(&watch, json);
	watch_close(&watch);
	return status;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Explain why something is missing",
	.run = run,
};
