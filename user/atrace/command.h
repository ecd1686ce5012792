/* SPDX-License-Identifier: MIT */
/* Each command has a file of its own and a line in main.c's table. */
#ifndef ATRACE_COMMAND_H
#define ATRACE_COMMAND_H

#include "common/command.h"

extern const struct command summary_command;
extern const struct command diff_command;
extern const struct command critical_path_command;
extern const struct command merge_command;
extern const struct command export_command;
extern const struct command report_command;
extern const struct command view_command;
extern const struct command collect_command;
extern const struct command list_command;
extern const struct command record_command;

#endif
