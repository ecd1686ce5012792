/* SPDX-License-Identifier: MIT */
/* A child that speaks atrace/collect/protocol.h. */
#ifndef AGENT_COLLECT_CHILD_H
#define AGENT_COLLECT_CHILD_H

#include <sys/types.h>

#include "agent/loop.h"
#include "common/json_value.h"

struct child {
	/* The caller's. Either callback may be NULL, and @ended may free the child. */
	void (*heard)(void *context, json_t *message);
	void (*ended)(void *context);
	void *context;

	pid_t pid; /* 0 unless it runs */
	int channel;
	struct loop_source *source;
	struct text received;
};

/* @program is from the prefix. Takes over @order. Says why it fails, and returns -errno. */
int child_start(struct child *child, struct loop *loop, const char *program, json_t *order);
/* The same for a command. @variables are set over our own. */
int child_start_command(struct child *child, struct loop *loop, const char *program,
			const char *const *arguments, const char *const *variables);
/* Takes over @message. */
void child_send(struct child *child, json_t *message);
/* Leaves it to finish by itself. */
void child_abandon(struct child *child);

#endif
