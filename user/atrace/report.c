// SPDX-License-Identifier: MIT
#include "atrace/report/report.h"

#include "atrace/command.h"
#include "atrace/formats/load.h"
#include "common/log.h"

static const char help[] =
	"Usage: atrace report [OPTION...] FILE...\n"
	"Write one HTML file, which needs no network: advice, timeline, flame graph and tables.\n"
	"FILE is a trace, a folder of ranks, or - for stdin.\n"
	"\n"
	"  -o, --output OUT       The file to write, or - for stdout (atrace-report.html)\n"
	"  -b, --baseline BEFORE  Also show what changed since this trace or folder\n"
	"      --step NAME        Find the critical path and advice for this step alone\n"
	"      --trace-id ID      Only the request with this W3C trace id or traceparent\n"
	"  -h, --help             Show this help\n";

static int write_report(struct report report, char *baseline_path, const char *output)
{
	struct trace baseline = { 0 };
	struct sink sink;
	int status = 0;

	report.baseline = baseline_path ? &baseline : NULL;
	report.baseline_name = baseline_path;
	if (baseline_path && trace_load(&baseline, &baseline_path, 1, 0))
		status = EXIT_FAILURE;
	status = status ?: check_not_rank("report", output, &baseline);
	if (!status && sink_open(&sink, output))
		status = EXIT_FAILURE;
	if (!status) {
		report_write(&sink, &report);
		status = sink_close(&sink) ? EXIT_FAILURE : 0;
	}
	if (!status && strcmp(output, "-"))
		log_info("wrote %s", output);
	trace_free(&baseline);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option known[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "baseline", required_argument, NULL, 'b' },
		{ "step", required_argument, NULL, 's' },
		{ "trace-id", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *output = NULL, *step = NULL, *trace_id = NULL;
	struct text title = { 0 };
	char *baseline = NULL;
	struct study study;
	int option, status;

	while ((option = next_option(argc, argv, ":hb:o:", known)) != -1) {
		if (option == 'h')
			return print_string(help);
		if (option == 'o')
			output = optarg;
		else if (option == 'b')
			baseline = optarg;
		else if (option == 's')
			step = optarg;
		else if (option != 't' || take_trace_id(argv[0], optarg, &trace_id))
			return EXIT_USAGE;
	}
	output = output ?: "atrace-report.html";
	if (check_output(argc, argv, output) ||
	    (baseline && check_not_input(argv[0], output, baseline)))
		return EXIT_USAGE;

	status = study_load(&study, argc, argv, 0, step, trace_id);
	status = status ?: check_not_rank(argv[0], output, &study.trace);
	if (!status) {
		text_append(&title, argv[optind]);
		if (argc - optind > 1)
			text_printf(&title, " and %d more", argc - optind - 1);
		status = write_report((struct report){ &study, whole_text(&title), .step = step },
				      baseline, output);
	}
	text_free(&title);
	study_free(&study);
	return status;
}

const struct command report_command = {
	"report",
	"Write one HTML page with advice, timeline, flame graph and tables",
	run,
};
