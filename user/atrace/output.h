/* SPDX-License-Identifier: MIT */
/* The options that choose how a command prints its sheets. */
#ifndef ATRACE_OUTPUT_H
#define ATRACE_OUTPUT_H

#include "atrace/analysis/sheet.h"
#include "common/command.h"

enum output_format {
	OUTPUT_TABLE,
	OUTPUT_JSON,
	OUTPUT_CSV,
};

struct output {
	enum output_format format;
	int64_t top; /* rows for people; 0 for all */
	bool wide;
};

enum {
	OPTION_JSON = 256,
	OPTION_CSV,
	OPTION_OWN, /* the first that is free for the command */
};

#define OUTPUT_DEFAULT \
	{ \
		.top = 10 \
	}
#define OUTPUT_LETTERS "n:w"
#define OUTPUT_OPTIONS \
	{ "json", no_argument, NULL, OPTION_JSON }, { "csv", no_argument, NULL, OPTION_CSV }, \
		{ "top", required_argument, NULL, 'n' }, \
	{ \
		"wide", no_argument, NULL, 'w' \
	}
#define OUTPUT_HELP \
	"  -n, --top N         Rows in each table (10; 0 for all)\n" \
	"  -w, --wide          Show every column, and names in full\n" \
	"      --json          Every row, as JSON, with times in nanoseconds\n" \
	"      --csv           Every row of one table, as CSV\n"

/* Takes what next_option() returned. Returns 0, or EXIT_USAGE for a mistake or another option. */
int output_take_option(struct output *output, const char *command, int option);

#endif
