// SPDX-License-Identifier: MIT
#include "atrace/instrument/options.h"
#include "atrace/record/source.h"
#include "common/command.h"

#ifdef __x86_64__
#define REASON "this atrace was built without Zydis; install libzydis-dev and build it again"
#else
#define REASON "it works only on x86-64"
#endif

static int refuse(int option, const char *argument)
{
	(void)argument;
	return usage_error("record", "--%s is not available: " REASON,
			   instrument_options[option].name);
}

const struct source instrument_source = {
	.help = "      --instrument          Not in this build\n",
	.options = instrument_options,
	.option = refuse,
};
