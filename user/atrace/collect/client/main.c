// SPDX-License-Identifier: MIT
/* atrace-collect: the commands of atrace that talk to agents and stores. */
#include <signal.h>

#include "atrace/collect/client/commands.h"
#include "common/array.h"

int main(int argc, char **argv)
{
	static const struct command collect = { "collect", "", run_collect };
	static const struct command list = { "list", "", run_list };
	static const struct command fetch = { "fetch", "", run_fetch };
	static const struct command *const commands[] = { &collect, &list, &fetch };
	static const struct program program = {
		.name = "atrace",
		.purpose = "A part of atrace, which runs it.",
		.commands = commands,
		.command_count = ARRAY_SIZE(commands),
	};

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return run_program(&program, argc, argv);
}
