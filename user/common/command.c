// SPDX-License-Identifier: MIT
#include "common/command.h"

#include <errno.h>
#include <stdio.h>

#include "common/log.h"
#include "common/streams.h"

static const char *program_name;

int usage_error(const char *command, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_vmessage(LOG_LEVEL_ERROR, format, args);
	va_end(args);
	(void)fprintf(stderr, "Try '%s %s%s--help'.\n", program_name, command ? command : "",
		      command ? " " : "");
	return EXIT_USAGE;
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	int before = optind;
	int option = getopt_long(argc, argv, letters, options, NULL);
	/* Within a group of letters, such as -xt, optind does not move. */
	bool is_long = optind > before && strncmp(argv[optind - 1], "--", 2) == 0;

	if (option == ':')
		usage_error(argv[0], "option '%s' needs a value", argv[optind - 1]);
	else if (option == '?' && is_long)
		usage_error(argv[0], "unknown option '%s'", argv[optind - 1]);
	else if (option == '?')
		usage_error(argv[0], "unknown option '-%c'", optopt);
	else
		return option;
	return '?';
}

int print_string(const char *string)
{
	if (fputs(string, stdout) != EOF && fflush(stdout) == 0)
		return EXIT_SUCCESS;
	/* A reader such as head(1) has seen enough, and needs no message. */
	if (errno != EPIPE)
		log_error("cannot write the output: %s", strerror(errno));
	return EXIT_FAILURE;
}

int print_text(struct text *text)
{
	if (text->failed) {
		log_error("out of memory");
		return EXIT_FAILURE;
	}
	return print_string(text_string(text));
}

static int print_help(const struct program *program)
{
	struct text help = { 0 };
	int status;

	text_printf(&help, "Usage: %s COMMAND [OPTION...]\n%s\n\nCommands:\n", program->name,
		    program->purpose);
	for (size_t i = 0; i < program->command_count; i++)
		text_printf(&help, "  %-15s%s\n", program->commands[i]->name,
			    program->commands[i]->summary);
	text_append(&help, "\n"
			   "Options:\n"
			   "  -h, --help     Show this help; after a command, that command's\n"
			   "  -V, --version  Show the version\n"
			   "\n"
			   "Exit status: 0 success, 1 failure, 2 wrong usage.\n");

	status = print_text(&help);
	text_free(&help);
	return status;
}

static bool is_option(const char *argument, const char *letter, const char *name)
{
	return strcmp(argument, letter) == 0 || strcmp(argument, name) == 0;
}

int run_program(const struct program *program, int argc, char **argv)
{
	streams_reserve();
	program_name = program->name;
	if (argc < 2)
		return usage_error(NULL, "a command is needed, such as '%s %s'", program->name,
				   program->commands[0]->name);
	if (argc > 2 && strcmp(argv[1], "help") == 0) {
		argv[1] = argv[2];
		argv[2] = (char *)"--help";
	}
	if (is_option(argv[1], "-h", "--help") || strcmp(argv[1], "help") == 0)
		return print_help(program);
	if (is_option(argv[1], "-V", "--version"))
		return print_string(program->name) ?: print_string(" " ASICMON_VERSION "\n");

	for (size_t i = 0; i < program->command_count; i++) {
		if (strcmp(argv[1], program->commands[i]->name) == 0)
			return program->commands[i]->run(argc - 1, argv + 1);
	}
	return usage_error(NULL, "unknown %s '%s'", argv[1][0] == '-' ? "option" : "command",
			   argv[1]);
}
