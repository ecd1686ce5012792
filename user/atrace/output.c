// SPDX-License-Identifier: MIT
#include "atrace/output.h"

#include "common/parse.h"

int output_take_option(struct output *output, const char *command, int option)
{
	enum output_format format = option == OPTION_JSON ? OUTPUT_JSON : OUTPUT_CSV;

	switch (option) {
	case OPTION_JSON:
	case OPTION_CSV:
		if (output->format != OUTPUT_TABLE && output->format != format)
			return usage_error(command, "choose one of --json and --csv");
		output->format = format;
		return 0;
	case 'n':
		if (parse_integer(optarg, 0, INT32_MAX, &output->top))
			return usage_error(command, "--top needs a number of rows, not '%s'",
					   optarg);
		return 0;
	case 'w':
		output->wide = true;
		return 0;
	default:
		return EXIT_USAGE;
	}
}
