// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "atrace/analysis/advice.h"
#include "atrace/command.h"
#include "atrace/output.h"
#include "atrace/study.h"

static const char help[] =
	"Usage: atrace merge [OPTION...] FILE...\n"
	"Put the ranks of a job on one clock, and name the straggler of each collective.\n"
	"FILE is one rank's trace, or a folder of them. A recording joins the PyTorch\n"
	"trace of the same process.\n"
	"\n"
	"  -o, --output OUT    Also write one trace of all ranks, as atrace export does\n" OUTPUT_HELP
	"  -h, --help          Show this help\n";

static void write_json(const struct study *study, const struct advice *advice, struct text *out)
{
	struct sheet sheet;

	text_printf(out, "{\"base_ns\": \"%" PRId64 "\", \"unmatched\": %zu", study->trace.base_ns,
		    study->collectives.unmatched);
	clocks_fill_sheet(study->clocks, &study->collectives, &study->trace, &sheet);
	write_json_member(&sheet, out);
	collectives_fill_sheet(&study->collectives, &study->trace, &sheet);
	write_json_member(&sheet, out);
	advice_fill_sheet(advice, &sheet);
	write_json_member(&sheet, out);
	write_json_dropped(&study->trace, out);
	text_append(out, "}\n");
}

static void write_tables(const struct study *study, const struct advice *advice,
			 const struct output *output, struct text *out)
{
	struct sheet sheet;

	text_printf(out, "Collectives matched across ranks: %zu. Calls without a partner: %zu.\n",
		    study->collectives.all.count, study->collectives.unmatched);
	write_dropped(&study->trace, out);
	clocks_fill_sheet(study->clocks, &study->collectives, &study->trace, &sheet);
	write_titled_table(&sheet, 0, output->wide, out);
	collectives_fill_sheet(&study->collectives, &study->trace, &sheet);
	write_titled_table(&sheet, output->top, output->wide, out);
	advice_write_for_people(advice, out);
}

static int print_stragglers(const struct study *study, const struct output *output)
{
	struct text out = { 0 };
	struct advice advice;
	struct sheet sheet;
	int status;

	advice_compute(&advice, &study->trace, &study->path, &study->collectives);
	if (output->format == OUTPUT_JSON) {
		write_json(study, &advice, &out);
	} else if (output->format == OUTPUT_CSV) {
		collectives_fill_sheet(&study->collectives, &study->trace, &sheet);
		sheet_write_csv(&sheet, &out);
		sheet_free(&sheet);
	} else {
		write_tables(study, &advice, output, &out);
	}
	status = print_text(&out);
	text_free(&out);
	advice_free(&advice);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option known[] = {
		OUTPUT_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct output output = OUTPUT_DEFAULT;
	const char *file = NULL;
	struct study study;
	int option, status;

	while ((option = next_option(argc, argv, ":ho:" OUTPUT_LETTERS, known)) != -1) {
		if (option == 'h')
			return print_string(help);
		if (option == 'o')
			file = optarg;
		else if (output_take_option(&output, argv[0], option))
			return EXIT_USAGE;
	}
	if (file && check_output(argc, argv, file))
		return EXIT_USAGE;

	status = study_load(&study, argc, argv, file ? KEEP_FOR_EXPORT : 0, NULL, NULL);
	if (!status && file)
		status = check_not_rank(argv[0], file, &study.trace) ?:
				 study_export(&study, exporter_for_file(file), file);
	if (!status && !(file && strcmp(file, "-") == 0))
		status = print_stragglers(&study, &output);
	study_free(&study);
	return status;
}

const struct command merge_command = {
	"merge",
	"Put ranks on one clock, and find the stragglers",
	run,
};
