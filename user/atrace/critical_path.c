// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "atrace/analysis/advice.h"
#include "atrace/analysis/schedule.h"
#include "atrace/command.h"
#include "atrace/formats/onnx.h"
#include "atrace/output.h"
#include "atrace/study.h"
#include "common/log.h"

static const char help[] =
	"Usage: atrace critical-path [OPTION...] FILE...\n"
	"Show the chain of work that set the trace's length, and advise on what to fix.\n"
	"FILE is a trace, a folder of ranks, or - for stdin.\n"
	"\n"
	"      --step NAME     Only this step and the work that it launched: ProfilerStep#5, or 5\n" TRACE_ID_HELP
	"      --graph MODEL   Follow an ONNX model's dependencies, at the trace's operator times\n"
	"      --segments      List the path's segments in order\n" OUTPUT_HELP
	"  -h, --help          Show this help\n";

enum {
	OPTION_STEP = OPTION_OWN,
	OPTION_TRACE_ID,
	OPTION_GRAPH,
	OPTION_SEGMENTS,
};

struct options {
	struct output output;
	const char *step, *trace_id, *model;
	bool segments;
};

/* Leaves the object open. */
static void write_json_path(const struct trace *trace, const struct path *path, struct text *out)
{
	struct sheet sheet;

	text_printf(out,
		    "{\"base_ns\": \"%" PRId64 "\", \"start_ns\": %" PRId64
		    ", \"end_ns\": %" PRId64,
		    trace->base_ns, path->start, path->end);
	path_fill_kinds(path, &sheet);
	write_json_member(&sheet, out);
	path_fill_names(path, &sheet);
	write_json_member(&sheet, out);
	path_fill_segments(path, trace, &sheet);
	write_json_member(&sheet, out);
}

static void write_trace_tables(const struct path *path, const struct output *output,
			       struct text *out)
{
	struct sheet sheet;

	text_append(out, "The critical path takes ");
	append_duration(out, path->end - path->start);
	text_printf(out, ", from %.3f ms to %.3f ms.\n", path->start / 1e6, path->end / 1e6);
	path_fill_kinds(path, &sheet);
	write_titled_table(&sheet, 0, output->wide, out);
	path_fill_names(path, &sheet);
	write_titled_table(&sheet, output->top, output->wide, out);
}

/* The path of such a recording is all idle, however busy the program was. */
static void warn_if_only_totals(const struct trace *trace)
{
	if (!trace->slices.count && !trace->states.count &&
	    (trace->samples.count || trace->tallies.count))
		log_warning("samples and profiles give no path to follow; see 'atrace summary', "
			    "or record with --kernel or --instrument");
}

static void write_trace_path(const struct study *study, const struct options *options,
			     struct text *out)
{
	struct advice advice;
	struct sheet sheet;

	warn_if_only_totals(&study->trace);
	advice_compute(&advice, &study->trace, &study->path, &study->collectives);
	if (options->output.format == OUTPUT_JSON) {
		write_json_path(&study->trace, &study->path, out);
		advice_fill_sheet(&advice, &sheet);
		write_json_member(&sheet, out);
		write_json_dropped(&study->trace, out);
		text_append(out, "}\n");
	} else if (options->output.format == OUTPUT_CSV) {
		path_fill_segments(&study->path, &study->trace, &sheet);
		sheet_write_csv(&sheet, out);
		sheet_free(&sheet);
	} else if (options->segments) {
		path_fill_segments(&study->path, &study->trace, &sheet);
		write_titled_table(&sheet, 0, options->output.wide, out);
	} else {
		write_dropped(&study->trace, out);
		write_trace_tables(&study->path, &options->output, out);
		advice_write_for_people(&advice, out);
	}
	advice_free(&advice);
}

static void write_schedule(const struct schedule *schedule, const struct trace *trace,
			   const struct options *options, struct text *out)
{
	const struct output *output = &options->output;
	struct sheet nodes, joins, segments;

	schedule_fill_nodes(schedule, &nodes);
	if (output->format == OUTPUT_CSV) {
		sheet_write_csv(&nodes, out);
		sheet_free(&nodes);
		return;
	}
	schedule_fill_joins(schedule, &joins);
	if (output->format == OUTPUT_JSON) {
		write_json_path(trace, &schedule->path, out);
		write_json_member(&nodes, out);
		write_json_member(&joins, out);
		write_json_dropped(trace, out);
		text_printf(out, ",\n \"work_ns\": %" PRId64 "}\n", schedule->work_ns);
		return;
	}
	text_append(out, "The longest chain of nodes takes ");
	append_duration(out, schedule->path.end);
	text_append(out, ", and all nodes in turn take ");
	append_duration(out, schedule->work_ns);
	text_append(out, ".\n");
	if (options->segments) {
		path_fill_segments(&schedule->path, trace, &segments);
		write_titled_table(&segments, 0, output->wide, out);
	}
	write_titled_table(&nodes, output->top, output->wide, out);
	write_titled_table(&joins, output->top, output->wide, out);
}

static int write_graph_path(const struct trace *trace, const struct graph *graph,
			    const struct options *options, struct text *out)
{
	static const char hint[] =
		"if ONNX Runtime rewrote the model, pass the one that it saves to "
		"optimized_model_filepath";
	struct schedule schedule;
	int status = 0;

	schedule_compute(&schedule, graph, trace, options->step);
	if (!schedule.measured) {
		log_error("%s: none of its nodes is named in the trace; %s", options->model, hint);
		status = EXIT_FAILURE;
	} else {
		if (schedule.measured < graph->nodes.count || schedule.foreign_ns)
			log_warning(
				"%zu of %zu nodes are not in the trace, and %.0f%% of its operator time is in no node; %s",
				graph->nodes.count - schedule.measured, graph->nodes.count,
				100.0 * schedule.foreign_ns / (schedule.operator_ns ?: 1), hint);
		write_schedule(&schedule, trace, options, out);
	}
	schedule_free(&schedule);
	return status;
}

static int print_path(int argc, char **argv, const struct options *options)
{
	struct graph graph = { 0 };
	struct text out = { 0 };
	struct study study;
	int status = study_load(&study, argc, argv, 0, options->step, options->trace_id);

	if (!status && !options->model)
		write_trace_path(&study, options, &out);
	else if (!status && onnx_load(&graph, options->model) == 0)
		status = write_graph_path(&study.trace, &graph, options, &out);
	else
		status = status ?: EXIT_FAILURE;
	status = status ?: print_text(&out);
	text_free(&out);
	graph_free(&graph);
	study_free(&study);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option known[] = {
		OUTPUT_OPTIONS,
		{ "step", required_argument, NULL, OPTION_STEP },
		{ "trace-id", required_argument, NULL, OPTION_TRACE_ID },
		{ "graph", required_argument, NULL, OPTION_GRAPH },
		{ "segments", no_argument, NULL, OPTION_SEGMENTS },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = { .output = OUTPUT_DEFAULT };
	int option;

	while ((option = next_option(argc, argv, ":h" OUTPUT_LETTERS, known)) != -1) {
		if (option == 'h')
			return print_string(help);
		if (option == OPTION_STEP)
			options.step = optarg;
		else if (option == OPTION_GRAPH)
			options.model = optarg;
		else if (option == OPTION_SEGMENTS)
			options.segments = true;
		else if (option == OPTION_TRACE_ID ?
				 take_trace_id(argv[0], optarg, &options.trace_id) :
				 output_take_option(&options.output, argv[0], option))
			return EXIT_USAGE;
	}
	return print_path(argc, argv, &options);
}

const struct command critical_path_command = {
	"critical-path",
	"The chain of work that set the time, and advice on what to fix",
	run,
};
