/* SPDX-License-Identifier: MIT */
/* Each command has a file of its own and a line in main.c's table. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "common/command.h"

extern const struct command stat_command;
extern const struct command top_command;
extern const struct command history_command;
extern const struct command ps_command;
extern const struct command doctor_command;
extern const struct command pause_command;
extern const struct command usage_command;
extern const struct command resume_command;
extern const struct command health_command;
extern const struct command fault_command;
extern const struct command error_command;
extern const struct command inventory_command;
extern const struct command topo_command;
extern const struct command diag_command;
extern const struct command drain_command;
extern const struct command undrain_command;
extern const struct command reset_command;
extern const struct command policy_command;
extern const struct command log_level_command;
extern const struct command run_command;
extern const struct command lease_command;
extern const struct command quota_command;
extern const struct command gate_command;
extern const struct command slurm_command;
extern const struct command cdi_command;

#endif
