/* SPDX-License-Identifier: MIT */
/* A program or library while it is looked into, and how to find those of a command or a process. */
#ifndef ATRACE_INSTRUMENT_LOADABLE_H
#define ATRACE_INSTRUMENT_LOADABLE_H

#include <sys/types.h>

#include "atrace/instrument/choice.h"

struct loadable {
	char *name; /* as it was loaded, without its folder */
	struct binary binary;
	struct plan plan;
};

/* These return NULL, or why nothing in it can be instrumented. Call loadable_close() either way. */
const char *loadable_open(struct loadable *module, int fd, const char *name);
const char *loadable_open_path(struct loadable *module, const char *path, const char *name);
const char *loadable_plan(struct loadable *module, const struct choice *choice);
void loadable_close(struct loadable *module);

struct loadable_file {
	char *path;
	char *name;
};

typedef VECTOR(struct loadable_file) loadable_files;

/* Where execvp() would find @command, with links followed; or NULL. free() it. */
char *program_path(const char *command);

/* The program, and the libraries that the loader would give it at its start. */
void loadables_of_program(loadable_files *files, const char *path);
/* Returns 0 or -errno. */
int loadables_of_process(loadable_files *files, pid_t pid);
void loadable_files_free(loadable_files *files);

#endif
