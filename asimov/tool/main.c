// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "tool.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *arguments;
	const char *summary;
} commands[] = {
	{ "check", command_check, "[--list] SPEC...", "find errors; --list prints the metrics" },
	{ "test", command_test, "SPEC...", "run the test blocks" },
	{ "run", command_run, "[--sysroot DIR] [--json] SPEC",
	  "sample the matching devices, and show where each value comes from" },
	{ "build", command_build, "[-o FILE|FOLDER] [--emit-c] SPEC",
	  "compile a module for the agent, or only write its C" },
	{ "new", command_new, "[--sysroot DIR] DEVICE", "draft a spec from what a device offers" },
	{ "capture", command_capture, "[--sysroot DIR] [-o FOLDER] DEVICE...",
	  "save the files of devices, serial numbers masked, for --sysroot to read" },
};

static const struct command *running;

void complain(const char *format, ...)
{
	va_list arguments;

	fputs("asimov: ", stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
}

int usage(int option)
{
	FILE *out = option == 'h' ? stdout : stderr;

	fputs("Usage:\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!running || running == &commands[i])
			fprintf(out, "  asimov %s %s\n      %s\n", commands[i].name,
				commands[i].arguments, commands[i].summary);
	if (!running)
		fputs("\nOptions:\n"
		      "  -h, --help     Show this help; after a command, that command's\n"
		      "  -V, --version  Show the version\n",
		      out);
	return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2)
		return usage(0);
	if (same(argv[1], "--help") || same(argv[1], "-h") || same(argv[1], "help"))
		return usage('h');
	if (same(argv[1], "--version") || same(argv[1], "-V"))
		return puts("asimov " ASICMON_VERSION) < 0;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!same(commands[i].name, argv[1]))
			continue;
		running = &commands[i];
		argv[1] = "asimov"; /* for getopt's messages */
		return running->run(argc - 1, argv + 1);
	}
	complain("there is no command '%s'", argv[1]);
	return usage(0);
}

int main(int argc, char **argv)
{
	int status = dispatch(argc, argv);

	if (fflush(stdout) || ferror(stdout)) {
		complain("cannot write the output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return status;
}
