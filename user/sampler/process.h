/* SPDX-License-Identifier: MIT */
/* Starting and ending worker processes. */
#ifndef SAMPLER_PROCESS_H
#define SAMPLER_PROCESS_H

#include <limits.h>
#include <sys/types.h>

#include "channel.h"
#include "common/prefix.h"

#define PROCESS_MAX_MODULES 64

struct process {
	pid_t pid; /* 0 while it does not run */
	struct channel channel;
};

/* See protocol.h. @words ends with NULL. Says why if it fails. */
int process_start(struct process *process, const char *mode, const int *modules,
		  size_t module_count, const char *const *words);
/* Gives it @grace_ms to leave by itself. Returns its wait status, or -1 if it cannot die yet. */
int process_stop(struct process *process, int grace_ms);
/* Collects those that could not die when they were stopped. */
void process_reap_stragglers(void);
/* "was killed by SIGSEGV" and the like. */
void process_describe_end(int status, char *text, size_t size);

#endif
