// SPDX-License-Identifier: MIT
/* asimov check */
#include <getopt.h>
#include <stdlib.h>

#include "tool.h"

/* A tile's are listed as "tiles.NAME". */
static void list_metrics(const struct program *checked)
{
	for (const struct scope *scope = &checked->scope; scope; scope = scope->next)
		for_each(metric, scope->kind <= ASIMOV_SCOPE_TILES ? scope->definitions : NULL)
			if (metric->role == ASIMOV_ROLE_METRIC)
				printf("%s\t%s%s\t%s\t%s\n", checked->device->text,
				       scope->parent ? "tiles." : "", metric->name,
				       metric->flags & ASIMOV_COUNTER ? "counter" : "gauge",
				       metric->unit);
}

int command_check(int argc, char **argv)
{
	static const struct option options[] = {
		{ "list", no_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option, status = EXIT_SUCCESS;
	bool list = false;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option != 'l')
			return usage(option);
		list = true;
	}
	if (optind == argc)
		return usage(0);
	for (int i = optind; i < argc; i++) {
		const struct program *programs =
			compile(&(struct compilation){ .path = argv[i], .errors = stderr });

		if (!programs)
			status = EXIT_FAILURE;
		if (list)
			for_each(checked, programs)
				list_metrics(checked);
	}
	return status;
}
