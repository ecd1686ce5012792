/* SPDX-License-Identifier: MIT */
/* What programs that are made of commands share. */
#ifndef COMMON_COMMAND_H
#define COMMON_COMMAND_H

#include <getopt.h>
#include <stdlib.h>

#include "common/exit_status.h"
#include "common/text.h"

struct command {
	const char *name;
	const char *summary;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

struct program {
	const char *name;
	const char *purpose;
	const struct command *const *commands; /* the one to suggest comes first */
	size_t command_count;
};

/* The whole of main(): runs the command that argv[1] names, or shows the help or version. */
int run_program(const struct program *program, int argc, char **argv);

/* Says what is wrong and where help is; @command is NULL outside any. Returns EXIT_USAGE. */
int usage_error(const char *command, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* getopt_long(), with mistakes reported by usage_error(). @letters must open with ':'. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* These write to stdout at once and return an exit status, having said what failed. */
int print_string(const char *string);
int print_text(struct text *text);

#endif
