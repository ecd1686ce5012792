// SPDX-License-Identifier: MIT
#include "atrace/command.h"
#include "common/array.h"

static const struct command *const commands[] = {
	/* Analysing */
	&summary_command,
	&diff_command,
	&critical_path_command,
	&merge_command,
	/* Recording */
	&record_command,
	&collect_command,
	&list_command,
	/* Seeing */
	&report_command,
	&view_command,
	&export_command,
};

int main(int argc, char **argv)
{
	static const struct program atrace = {
		.name = "atrace",
		.purpose = "Find out why a job is slow, from any vendor's trace.",
		.commands = commands,
		.command_count = ARRAY_SIZE(commands),
	};

	return run_program(&atrace, argc, argv);
}
