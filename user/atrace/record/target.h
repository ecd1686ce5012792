/* SPDX-License-Identifier: MIT */
/* The process being recorded: a command that we start, or one that was already running. */
#ifndef ATRACE_RECORD_TARGET_H
#define ATRACE_RECORD_TARGET_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

#define BORROWED_SIGNALS 3

struct target {
	pid_t pid;
	bool is_child;
	int signals; /* a signalfd, readable when there is something for target_check() */
	int pidfd; /* likewise, or -1 */
	int leash; /* a socket to a child that has not yet run the command, or -1 */
	int status; /* as waitpid() gives it */
	/* As we found them, and the command must. */
	sigset_t mask;
	struct sigaction actions[BORROWED_SIGNALS];
};

/* These return 0, or -1 having logged why. The first must come before any thread is started. */
int target_init(struct target *target);
/* The child waits for target_release(). @variables are NAME=VALUE; later ones win. */
int target_fork(struct target *target, char *const *command, char *const *variables, size_t count);
int target_attach(struct target *target, pid_t pid);
/* If the command cannot be run, also sets the status that a shell would give. */
int target_release(struct target *target, const char *name);

/* Passes signals on to a child. Returns whether the recording is over. */
bool target_check(struct target *target);

/* A child that was never released exits without running the command. */
void target_close(struct target *target);

#endif
