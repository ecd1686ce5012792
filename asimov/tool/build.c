// SPDX-License-Identifier: MIT
/* asimov build */
#include <fnmatch.h>
#include <getopt.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tool.h"

static bool is_folder(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool build(const char *spec, const char *output, bool only_c)
{
	const struct program *programs =
		compile(&(struct compilation){ .path = spec, .errors = stderr });
	bool folder = is_folder(output);

	if (!programs)
		return false;
	if (programs->next && !folder) {
		complain("%s has several devices, each a module, so -o must name a folder", spec);
		return false;
	}
	if (is_same_file(spec, output)) {
		complain("the output would overwrite %s", spec);
		return false;
	}
	/* Most likely a folder that is yet to be made. The agent would never load such a file. */
	if (!folder && !only_c && fnmatch("*.so", output, 0)) {
		complain("-o must name a folder that exists or a file NAME.so, and %s is neither",
			 output);
		return false;
	}
	for_each(checked, programs) {
		const char *path = folder ? arena_printf("%s/%s.%s", output, checked->device->text,
							 only_c ? "c" : "so") :
					    output;

		if (!(only_c ? write_c : write_module)(checked, path))
			return false;
	}
	return true;
}

int command_build(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "emit-c", no_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *output = ".";
	bool only_c = false;
	int option;

	while ((option = getopt_long(argc, argv, "o:h", options, NULL)) != -1) {
		if (option == 'o')
			output = optarg;
		else if (option == 'c')
			only_c = true;
		else
			return usage(option);
	}
	if (argc - optind != 1)
		return usage(0);
	return build(argv[optind], output, only_c) ? EXIT_SUCCESS : EXIT_FAILURE;
}
