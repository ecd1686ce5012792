// SPDX-License-Identifier: MIT
#include "cli/command.h"
#include "common/array.h"

static const struct command *const commands[] = {
	&stat_command,	    &top_command,    &history_command,	 &ps_command,	 &doctor_command,
	&pause_command,	    &resume_command, &health_command,	 &fault_command, &error_command,
	&inventory_command, &topo_command,   &diag_command,	 &drain_command, &undrain_command,
	&reset_command,	    &policy_command, &log_level_command, &run_command,	 &lease_command,
	&quota_command,	    &usage_command,  &gate_command,	 &slurm_command, &cdi_command,
};

int main(int argc, char **argv)
{
	static const struct program asicmon = {
		.name = "asicmon",
		.purpose = "Watch every accelerator in this host.",
		.commands = commands,
		.command_count = ARRAY_SIZE(commands),
	};

	return run_program(&asicmon, argc, argv);
}
