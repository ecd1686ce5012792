/* SPDX-License-Identifier: MIT */
/* The options are known even where the feature is not built, so that they can say so. */
#ifndef ATRACE_INSTRUMENT_OPTIONS_H
#define ATRACE_INSTRUMENT_OPTIONS_H

#include <getopt.h>
#include <stddef.h>

/* Each is its place in instrument_options. */
enum instrument_option {
	OPTION_INSTRUMENT,
	OPTION_MIN_INSTRUCTIONS,
	OPTION_INCLUDE,
	OPTION_EXCLUDE,
	OPTION_INCLUDE_MODULE,
	OPTION_EXCLUDE_MODULE,
	OPTION_LOOPS,
	OPTION_MEASURE,
	OPTION_PROFILE,
	OPTION_DRY_RUN,
};

static const struct option instrument_options[] = {
	{ "instrument", no_argument, NULL, OPTION_INSTRUMENT },
	{ "min-instructions", required_argument, NULL, OPTION_MIN_INSTRUCTIONS },
	{ "include", required_argument, NULL, OPTION_INCLUDE },
	{ "exclude", required_argument, NULL, OPTION_EXCLUDE },
	{ "include-module", required_argument, NULL, OPTION_INCLUDE_MODULE },
	{ "exclude-module", required_argument, NULL, OPTION_EXCLUDE_MODULE },
	{ "loops", no_argument, NULL, OPTION_LOOPS },
	{ "measure", required_argument, NULL, OPTION_MEASURE },
	{ "profile", required_argument, NULL, OPTION_PROFILE },
	{ "dry-run", no_argument, NULL, OPTION_DRY_RUN },
	{ 0 },
};

#endif
