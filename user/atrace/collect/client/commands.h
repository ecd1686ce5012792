/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_COLLECT_COMMANDS_H
#define ATRACE_COLLECT_COMMANDS_H

#include "common/command.h"

int run_collect(int argc, char **argv);
int run_list(int argc, char **argv);
/* Private: it writes what formats/stored.c reads. */
int run_fetch(int argc, char **argv);

#endif
