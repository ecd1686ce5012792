// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "atrace/command.h"
#include "atrace/study.h"

static const char help[] =
	"Usage: atrace export [OPTION...] -o OUT FILE...\n"
	"Write a trace for another tool, with its ranks on one clock and its critical path marked.\n"
	"FILE is a trace, a folder of ranks, or - for stdin.\n"
	"\n"
	"  -o, --output OUT    The file to write, or - for stdout; *.gz is compressed\n"
	"  -f, --format NAME   chrome, perfetto or folded. Without it, *.pftrace is perfetto,\n"
	"                      *.folded is folded, and any other OUT is chrome\n"
	"      --step NAME     Mark this step's critical path, and not the whole trace's\n" TRACE_ID_HELP
	"  -h, --help          Show this help\n";

static int run(int argc, char **argv)
{
	static const struct option known[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, 'f' },
		{ "step", required_argument, NULL, 's' },
		{ "trace-id", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *output = NULL, *format = NULL, *step = NULL, *trace_id = NULL;
	struct study study;
	int option, status;
	exporter *write;

	while ((option = next_option(argc, argv, ":ho:f:", known)) != -1) {
		if (option == 'h')
			return print_string(help);
		if (option == 'o')
			output = optarg;
		else if (option == 'f')
			format = optarg;
		else if (option == 's')
			step = optarg;
		else if (option != 't' || take_trace_id(argv[0], optarg, &trace_id))
			return EXIT_USAGE;
	}
	if (check_output(argc, argv, output) || !output)
		return EXIT_USAGE;
	write = format ? exporter_named(format) : exporter_for_file(output);
	if (!write)
		return usage_error(argv[0], "--format is chrome, perfetto or folded, not '%s'",
				   format);
	if (write == export_perfetto && strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
		return usage_error(argv[0],
				   "Perfetto's format is binary; send it to a file or a pipe");

	status = study_load(&study, argc, argv, write == export_folded ? 0 : KEEP_FOR_EXPORT, step,
			    trace_id);
	status = status ?: check_not_rank(argv[0], output, &study.trace);
	status = status ?: study_export(&study, write, output);
	study_free(&study);
	return status;
}

const struct command export_command = {
	"export",
	"Write Chrome JSON, Perfetto protobuf or folded stacks",
	run,
};
