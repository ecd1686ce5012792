// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>

#include "atrace/analysis/diff.h"
#include "atrace/command.h"
#include "atrace/formats/load.h"
#include "atrace/output.h"
#include "common/log.h"

static const char help[] =
	"Usage: atrace diff [OPTION...] BEFORE AFTER\n"
	"Show what got slower or faster, appeared or vanished, for each step.\n"
	"BEFORE and AFTER are each a trace or a folder of ranks; one may be - for stdin.\n"
	"\n"
	"      --fail-over P%  Exit 1 if the step, or any one row, grew by more than P% of a step\n"
	"                      and by more than noise\n"
	"  -s, --by-shape      Tell operators apart by the shapes of their inputs\n" OUTPUT_HELP
	"  -h, --help          Show this help\n";

struct options {
	struct output output;
	double fail_over; /* a ratio; negative for never */
	bool by_shape;
};

static void write_json(const struct diff *diff, struct text *out)
{
	struct sheet sheet;

	text_printf(out, "{\"per_step\": %s, \"before_steps\": %zu, \"after_steps\": %zu,\n",
		    diff->per_step ? "true" : "false", diff->steps[BEFORE], diff->steps[AFTER]);
	text_append(out, " \"total\": ");
	diff_fill_total(diff, &sheet);
	sheet_write_json(&sheet, out);
	sheet_free(&sheet);
	text_append(out, ",\n \"changes\": ");
	diff_fill_sheet(diff, DIFF_ALL, &sheet);
	sheet_write_json(&sheet, out);
	sheet_free(&sheet);
	text_printf(out, ",\n \"dropped_events\": %" PRIu64 "}\n", diff->dropped_events);
}

static size_t write_part(const struct diff *diff, enum diff_part part, const char *title,
			 const struct output *output, struct text *out)
{
	struct sheet sheet;
	size_t rows;

	diff_fill_sheet(diff, part, &sheet);
	rows = sheet_rows(&sheet);
	if (rows) {
		text_printf(out, "%s, %s\n", title, diff->per_step ? "per step" : "in all");
		sheet_write_aligned(&sheet, output->top, output->wide, out);
		text_append_char(out, '\n');
	}
	sheet_free(&sheet);
	return rows;
}

static void write_tables(const struct diff *diff, const struct output *output, struct text *out)
{
	const struct change *total = &diff->total;
	size_t shown = write_part(diff, DIFF_WORSE, "Slower or new", output, out);

	shown += write_part(diff, DIFF_BETTER, "Faster or gone", output, out);
	text_printf(out, "%zu of %zu rows changed by more than noise.\n", shown,
		    diff->changes.count);
	text_append(out, diff->per_step ? "A step went from " : "The trace went from ");
	append_duration(out, round_ns(total->sides[BEFORE].mean));
	text_append(out, " to ");
	append_duration(out, round_ns(total->sides[AFTER].mean));
	text_printf(out, ": %s",
		    total->verdict == VERDICT_SAME ? "within noise" : verdict_name(total->verdict));
	if (total->sides[BEFORE].mean > 0)
		text_printf(out, " (%+.1f%%)", 100 * change_ns(total) / total->sides[BEFORE].mean);
	if (diff->per_step)
		text_printf(out, ", over %zu and %zu steps", diff->steps[BEFORE],
			    diff->steps[AFTER]);
	text_append(out, ".\n");
	if (diff->dropped_events)
		text_printf(out, "Dropped events: %" PRIu64 ".\n", diff->dropped_events);
}

static int print_diff(const struct diff *diff, const struct options *options)
{
	const struct change *culprit;
	struct text out = { 0 };
	struct sheet sheet;
	int status;

	if (options->output.format == OUTPUT_JSON) {
		write_json(diff, &out);
	} else if (options->output.format == OUTPUT_CSV) {
		diff_fill_sheet(diff, DIFF_ALL, &sheet);
		sheet_write_csv(&sheet, &out);
		sheet_free(&sheet);
	} else {
		write_tables(diff, &options->output, &out);
	}
	status = print_text(&out);
	text_free(&out);

	culprit = options->fail_over < 0 ? NULL : diff_worst_over(diff, options->fail_over);
	if (!culprit)
		return status;
	log_error("over the limit of %g%%: %.200s adds %.1f%%", 100 * options->fail_over,
		  culprit->name,
		  100 * change_ns(culprit) / fmax(diff->total.sides[BEFORE].mean, 1));
	return EXIT_FAILURE;
}

static bool is_empty(const struct trace *trace)
{
	return !trace->slices.count && !trace->samples.count;
}

static int compare(char **paths, const struct options *options)
{
	unsigned int keep = options->by_shape ? KEEP_SHAPES : 0;
	struct trace before, after = { 0 };
	int status = EXIT_FAILURE;
	struct diff diff;

	if (trace_load(&before, paths, 1, keep) == 0 &&
	    trace_load(&after, paths + 1, 1, keep) == 0) {
		if (is_empty(&before) || is_empty(&after)) {
			/* A job that recorded nothing must not pass as a fast one. */
			log_error("%s: no slices to compare", paths[!is_empty(&before)]);
		} else {
			diff_compute(&diff, &before, &after);
			if (!before.steps.count != !after.steps.count)
				log_warning(
					"only one trace has steps, so whole traces are compared");
			status = print_diff(&diff, options);
			diff_free(&diff);
		}
	}
	trace_free(&before);
	trace_free(&after);
	return status;
}

static bool parse_percent(const char *text, double *ratio)
{
	size_t length = strspn(text, "0123456789.");
	char *end;

	*ratio = strtod(text, &end) / 100;
	return length && end == text + length && (!*end || strcmp(end, "%") == 0);
}

static int run(int argc, char **argv)
{
	static const struct option known[] = {
		OUTPUT_OPTIONS,
		{ "fail-over", required_argument, NULL, OPTION_OWN },
		{ "by-shape", no_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = { .output = OUTPUT_DEFAULT, .fail_over = -1 };
	int option;

	while ((option = next_option(argc, argv, ":hs" OUTPUT_LETTERS, known)) != -1) {
		if (option == 'h')
			return print_string(help);
		if (option == 's') {
			options.by_shape = true;
		} else if (option == OPTION_OWN) {
			if (!parse_percent(optarg, &options.fail_over))
				return usage_error(
					argv[0],
					"--fail-over needs a percentage such as 5%%, not '%s'",
					optarg);
		} else if (output_take_option(&options.output, argv[0], option)) {
			return EXIT_USAGE;
		}
	}
	if (argc - optind != 2)
		return usage_error(argv[0], "two traces are needed: before and after");
	if (strcmp(argv[optind], "-") == 0 && strcmp(argv[optind + 1], "-") == 0)
		return usage_error(argv[0], "only one trace can come from stdin");
	return compare(argv + optind, &options);
}

const struct command diff_command = {
	"diff",
	"What got slower or faster between two traces",
	run,
};
