// SPDX-License-Identifier: MIT
#include "atrace/study.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "atrace/formats/load.h"
#include "atrace/formats/stored.h"
#include "atrace/wire/traceparent.h"
#include "common/command.h"
#include "common/log.h"

static bool is_one_file(char *const *paths, size_t count)
{
	struct stat status;

	return count == 1 && (strcmp(paths[0], "-") == 0 ||
			      (stat(paths[0], &status) == 0 && !S_ISDIR(status.st_mode)));
}

/* @measured clocks need no collective to agree. */
static int align_ranks(struct study *study, bool measured)
{
	struct trace *trace = &study->trace;
	int64_t *shifts = allocate(trace->ranks.count, sizeof(*shifts));
	size_t loose = 0;
	int ret;

	study->clocks = allocate(trace->ranks.count, sizeof(*study->clocks));
	collectives_match(&study->collectives, trace);
	clocks_estimate(study->clocks, &study->collectives, trace);
	for (size_t i = 0; i < trace->ranks.count; i++) {
		shifts[i] = study->clocks[i].shift_ns;
		loose += study->clocks[i].error_ns == NO_NUMBER;
	}
	ret = trace->ranks.count > 1 ? trace_shift_ranks(trace, shifts) : 0;
	free(shifts);
	if (ret)
		log_error("the ranks' clocks are too far apart to be put on one");
	else if (loose && !measured && trace->ranks.count > 1)
		log_warning(
			"%zu of %zu ranks share no collective with another, and keep their own clocks",
			loose, trace->ranks.count);
	return ret;
}

static void explain_missing_step(const struct trace *trace, const char *name)
{
	if (trace->steps.count)
		log_error("there is no step '%s'; the steps run from %s to %s", name,
			  trace_string(trace, trace->steps.at[0].name),
			  trace_string(trace, trace->steps.at[trace->steps.count - 1].name));
	else
		log_error("there is no step '%s'; this trace has no steps", name);
}

int study_load(struct study *study, int argc, char **argv, unsigned int keep, const char *step,
	       const char *trace_id)
{
	*study = (struct study){ 0 };
	if (optind == argc)
		return usage_error(argv[0], "a trace is needed: a file, a folder, or - for stdin");
	/* Args name the process groups. */
	keep |= is_one_file(argv + optind, argc - optind) ? 0 : KEEP_ARGS;
	if (trace_load_request(&study->trace, argv + optind, argc - optind, keep, trace_id) ||
	    align_ranks(study, argc - optind == 1 && names_collection(argv[optind])))
		return EXIT_FAILURE;
	if (path_find(&study->path, &study->trace, &study->collectives, step) == 0)
		return 0;
	explain_missing_step(&study->trace, step);
	return EXIT_FAILURE;
}

void study_free(struct study *study)
{
	path_free(&study->path);
	free(study->clocks);
	collectives_free(&study->collectives);
	trace_free(&study->trace);
}

int study_export(const struct study *study, exporter *write, const char *path)
{
	struct sink sink;

	if (sink_open(&sink, path))
		return EXIT_FAILURE;
	write(&sink, &study->trace, &study->path);
	return sink_close(&sink) ? EXIT_FAILURE : 0;
}

int check_not_input(const char *command, const char *output, const char *input)
{
	struct stat written, read;

	if (strcmp(output, "-") == 0 || stat(output, &written) || !S_ISREG(written.st_mode) ||
	    (strcmp(input, "-") ? stat(input, &read) : fstat(STDIN_FILENO, &read)) ||
	    written.st_dev != read.st_dev || written.st_ino != read.st_ino)
		return 0;
	return usage_error(command, "%s is an input; write to another file", output);
}

int check_not_rank(const char *command, const char *output, const struct trace *trace)
{
	vector_for_each(rank, &trace->ranks) {
		if (check_not_input(command, output, trace_string(trace, rank->path)))
			return EXIT_USAGE;
	}
	return 0;
}

int check_output(int argc, char **argv, const char *path)
{
	if (!path || !*path)
		return usage_error(argv[0], "say where to write with -o FILE");
	for (int i = optind; i < argc; i++) {
		if (check_not_input(argv[0], path, argv[i]))
			return EXIT_USAGE;
	}
	return 0;
}

int take_trace_id(const char *command, char *argument, const char **trace_id)
{
	char fields[TRACEPARENT_LENGTH + 1];

	for (char *letter = argument; *letter; letter++)
		*letter = tolower((unsigned char)*letter);
	if (traceparent_parse(argument, fields))
		*(char *)mempcpy(argument, fields + TRACE_ID_OFFSET, TRACE_ID_LENGTH) = '\0';
	if (strlen(argument) != TRACE_ID_LENGTH || argument[strspn(argument, "0123456789abcdef")])
		return usage_error(
			command,
			"--trace-id needs 32 hexadecimal digits or a traceparent, not '%s'",
			argument);
	*trace_id = argument;
	return 0;
}

void write_json_dropped(const struct trace *trace, struct text *out)
{
	text_printf(out, ",\n \"dropped_events\": %" PRIu64, trace_dropped_events(trace));
}

void write_dropped(const struct trace *trace, struct text *out)
{
	if (trace_dropped_events(trace))
		text_printf(out, "Dropped events: %" PRIu64 ".\n", trace_dropped_events(trace));
}

void write_json_member(struct sheet *sheet, struct text *out)
{
	text_printf(out, ",\n \"%s\": ", sheet->layout->key);
	sheet_write_json(sheet, out);
	sheet_free(sheet);
}

void write_titled_table(struct sheet *sheet, size_t top, bool wide, struct text *out)
{
	if (sheet_rows(sheet)) {
		text_printf(out, "%s%s\n", out->length ? "\n" : "", sheet->layout->title);
		sheet_write_aligned(sheet, top, wide, out);
	}
	sheet_free(sheet);
}
