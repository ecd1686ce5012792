/* SPDX-License-Identifier: MIT */
/* The asimov program. Each command is a file, and returns the exit status. */
#ifndef ASIMOV_TOOL_H
#define ASIMOV_TOOL_H

#include "asimov/compiler/compile.h"
#include "common/exit_status.h"

int command_check(int argc, char **argv);
int command_build(int argc, char **argv);
int command_test(int argc, char **argv);
int command_run(int argc, char **argv);
int command_new(int argc, char **argv);
int command_capture(int argc, char **argv);

/* main.c */
void complain(const char *format, ...) PRINTF_LIKE(1);
/* Prints the running command's usage: for --help if @option is 'h', else as an error. */
int usage(int option);

/* module.c: replaces @path, whole or not at all. */
bool write_module(const struct program *checked, const char *path);
bool write_c(const struct program *checked, const char *path);
/* Compiles and loads it, leaving no file. NULL after saying why. */
struct asimov_module *load_module(const struct program *checked, bool with_tests);

/* folder.c: a private temporary folder. NULL after saying why. */
char *new_folder(void);
void remove_folder(const char *path);

#endif
