// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "atrace/analysis/summary.h"
#include "atrace/analysis/tree.h"
#include "atrace/command.h"
#include "atrace/formats/load.h"
#include "atrace/output.h"
#include "atrace/study.h"
#include "common/array.h"
#include "common/log.h"

static const char help[] =
	"Usage: atrace summary [OPTION...] FILE...\n"
	"Show where a trace's time went. FILE is a trace, a folder of ranks, or - for stdin.\n"
	"\n"
	"  -t, --table NAME    Only this table: device, idle, ranks, steps, operators, kernels,\n"
	"                      functions, annotations, runtime_calls, launches, outliers,\n"
	"                      repairs, tiles, threads, call_paths, measures, instrumentation\n"
	"                      or hotspots\n"
	"      --tree          Only the call tree, down to the N stacks with most time of their own\n" TRACE_ID_HELP
	"  -s, --by-shape      Tell operators apart by the shapes of their inputs\n" OUTPUT_HELP
	"  -h, --help          Show this help\n";

enum {
	OPTION_TREE = OPTION_OWN,
	OPTION_TRACE_ID,
};

struct options {
	struct output output;
	int table; /* -1 for all */
	const char *trace_id;
	bool by_shape, as_tree;
};

static void write_json(const struct trace *trace, const struct sheet *sheets, int only,
		       struct text *out)
{
	text_printf(out, "{\"base_ns\": \"%" PRId64 "\", \"duration_ns\": %" PRId64 ",\n",
		    trace->base_ns, trace->end);
	for (int i = 0; i < SUMMARY_SHEETS; i++) {
		if (only >= 0 && i != only)
			continue;
		text_printf(out, " \"%s\": ", sheets[i].layout->key);
		sheet_write_json(&sheets[i], out);
		text_append(out, ",\n");
	}
	text_printf(out, " \"dropped_events\": %" PRIu64 "}\n", trace_dropped_events(trace));
}

static bool is_worth_showing(const struct summary *summary, const struct sheet *sheets, int which)
{
	switch (which) {
	case SHEET_DEVICE:
	case SHEET_IDLE:
		return summary->device.totals.activities;
	case SHEET_RANKS:
		return summary->trace->ranks.count > 1;
	case SHEET_HOTSPOTS: /* it comes first */
	case SHEET_REPAIRS: /* they have been told on stderr */
		return false;
	default:
		return sheet_rows(&sheets[which]);
	}
}

static void write_heading(const struct trace *trace, struct text *out)
{
	if (trace->slices.count || !trace->samples.count)
		text_printf(out, "%zu slice%s %s", trace->slices.count,
			    trace->slices.count == 1 ? "" : "s",
			    trace->samples.count ? "and " : "");
	if (trace->samples.count)
		text_printf(out, "%zu sample%s ", trace->samples.count,
			    trace->samples.count == 1 ? "" : "s");
	text_append(out, "over ");
	append_duration(out, trace->end);
	if (trace_dropped_events(trace))
		text_printf(out, "; dropped events: %" PRIu64, trace_dropped_events(trace));
	text_append_char(out, '\n');
}

static void write_table(const struct sheet *sheet, const struct output *output, struct text *out)
{
	text_printf(out, "\n%s\n", sheet->layout->title);
	sheet_write_aligned(sheet, output->top, output->wide, out);
}

static void write_tables(const struct summary *summary, const struct sheet *sheets,
			 const struct options *options, struct text *out)
{
	const struct trace *trace = summary->trace;

	write_heading(trace, out);
	if (options->table < 0 && trace->samples.count)
		write_table(&sheets[SHEET_HOTSPOTS], &options->output, out);
	for (int i = 0; i < SUMMARY_SHEETS; i++) {
		if (options->table < 0 ? is_worth_showing(summary, sheets, i) : i == options->table)
			write_table(&sheets[i], &options->output, out);
	}
	if (options->table < 0 && trace->slices.count)
		text_append(
			out,
			"\nFor advice on what to fix, run atrace critical-path or atrace report.\n");
	if (!trace->slices.count && !trace->samples.count && !trace->states.count &&
	    !trace->tallies.count && !trace->notes.count)
		text_append(out, "\nThere are no calls or samples. atrace record takes them only "
				 "if asked, as with --sample.\n");
}

static int csv_table(const struct sheet *sheets, int chosen)
{
	static const int usual[] = { SHEET_OPERATORS, SHEET_KERNELS, SHEET_FUNCTIONS };

	for (size_t i = 0; chosen < 0 && i < ARRAY_SIZE(usual); i++)
		chosen = sheet_rows(&sheets[usual[i]]) ? usual[i] : -1;
	return chosen < 0 ? SHEET_OPERATORS : chosen;
}

static int print_summary(const struct trace *trace, const struct options *options)
{
	struct sheet sheets[SUMMARY_SHEETS];
	struct text out = { 0 };
	struct summary summary;
	int status;

	summary_compute(&summary, trace);
	summary_fill_sheets(&summary, sheets);
	if (options->output.format == OUTPUT_JSON)
		write_json(trace, sheets, options->table, &out);
	else if (options->output.format == OUTPUT_CSV)
		sheet_write_csv(&sheets[csv_table(sheets, options->table)], &out);
	else
		write_tables(&summary, sheets, options, &out);
	status = print_text(&out);

	text_free(&out);
	for (int i = 0; i < SUMMARY_SHEETS; i++)
		sheet_free(&sheets[i]);
	summary_free(&summary);
	return status;
}

static int print_tree(const struct trace *trace, const struct output *output)
{
	bool for_people = output->format == OUTPUT_TABLE;
	struct text out = { 0 };
	struct tree tree;
	int status;

	tree_compute(&tree, trace, for_people ? output->top : 0, for_people);
	if (for_people) {
		write_heading(trace, &out);
		text_printf(&out, "\n%s\n", tree.sheet.layout->title);
		sheet_write_aligned(&tree.sheet, 0, true, &out);
	} else if (output->format == OUTPUT_CSV) {
		sheet_write_csv(&tree.sheet, &out);
	} else {
		text_append(&out, "{\"tree\": ");
		sheet_write_json(&tree.sheet, &out);
		write_json_dropped(trace, &out);
		text_append(&out, "}\n");
	}
	status = print_text(&out);
	text_free(&out);
	tree_free(&tree);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option known[] = {
		OUTPUT_OPTIONS,
		{ "table", required_argument, NULL, 't' },
		{ "by-shape", no_argument, NULL, 's' },
		{ "tree", no_argument, NULL, OPTION_TREE },
		{ "trace-id", required_argument, NULL, OPTION_TRACE_ID },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = { .output = OUTPUT_DEFAULT, .table = -1 };
	int option, status = EXIT_FAILURE;
	struct trace trace;

	while ((option = next_option(argc, argv, ":hst:" OUTPUT_LETTERS, known)) != -1) {
		if (option == 'h')
			return print_string(help);
		if (option == 's') {
			options.by_shape = true;
		} else if (option == OPTION_TREE) {
			options.as_tree = true;
		} else if (option == OPTION_TRACE_ID) {
			if (take_trace_id(argv[0], optarg, &options.trace_id))
				return EXIT_USAGE;
		} else if (option == 't') {
			options.table = summary_sheet_named(optarg);
			if (options.table < 0)
				return usage_error(argv[0], "there is no table '%s'", optarg);
		} else if (output_take_option(&options.output, argv[0], option)) {
			return EXIT_USAGE;
		}
	}
	if (options.as_tree && options.table >= 0)
		return usage_error(argv[0], "give --tree or --table, not both");
	if (optind == argc)
		return usage_error(argv[0], "a trace is needed: a file, a folder, or - for stdin");

	if (trace_load_request(&trace, argv + optind, argc - optind,
			       options.by_shape ? KEEP_SHAPES : 0, options.trace_id) == 0) {
		if (options.by_shape && !trace.shapes.count)
			log_warning(
				"the trace has no shapes; in PyTorch, profile with record_shapes=True");
		status = options.as_tree ? print_tree(&trace, &options.output) :
					   print_summary(&trace, &options);
	}
	trace_free(&trace);
	return status;
}

const struct command summary_command = {
	"summary",
	"Time by operator, kernel, step and rank; idle time; outliers",
	run,
};
