/* SPDX-License-Identifier: MIT */
/*
 * Finds the processes that have certain nodes open or mapped. It reads all of
 * /proc, which is slow and can block on a stuck process, so it has a thread.
 */
#ifndef AGENT_GATE_SURVEY_H
#define AGENT_GATE_SURVEY_H

#include <stdint.h>
#include <sys/types.h>

#include "agent/gate/pins.h"

struct survey;

struct survey_user {
	struct survey_user *next; /* those of one process are together */
	struct gate_node node;
	pid_t pid;
	int64_t uid;
	char cgroup[];
};

/* Takes over @nodes, which come from malloc(). NULL if it cannot start. */
struct survey *survey_start(struct gate_node *nodes, size_t count);
/* Accepts NULL, and does not wait for one that is under way. */
void survey_free(struct survey *survey);
/* Readable once it is done. */
int survey_fd(const struct survey *survey);
/* False if it may have missed some. */
bool survey_users(const struct survey *survey, const struct survey_user **users);

#endif
