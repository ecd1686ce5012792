/* SPDX-License-Identifier: MIT */
/* The PyTorch processes that poll us, and the configuration that waits for each. */
#ifndef AGENT_COLLECT_KINETO_H
#define AGENT_COLLECT_KINETO_H

#include <sys/queue.h>
#include <sys/types.h>

#include "agent/loop.h"
#include "common/json_value.h"

struct kineto_listener {
	struct kineto *kineto;
	bool wanted;
	const char *folder; /* NULL for the abstract name */
	int fd; /* or -errno */
	struct loop_source *source;
	uint64_t replied_ns; /* 0 once we have looked whether that was taken */
};

/* One filled with zeros listens nowhere. */
struct kineto {
	struct loop *loop;
	struct kineto_listener listeners[2];
	uint64_t listening_ns;
	LIST_HEAD(, kineto_client) clients;
};

/*
 * Listens on the abstract name and in @folder, which may be NULL; KINETO_IPC_SOCKET_DIR replaces
 * the abstract name. An address that another daemon has is tried again when it is needed.
 */
void kineto_start(struct kineto *kineto, struct loop *loop, const char *folder);
void kineto_stop(struct kineto *kineto);
/* Call it now and then. */
void kineto_check_for_lag(struct kineto *kineto);

/* These answer the messages "clients" and "offer" of the child that @asker stands for. */
json_t *kineto_describe(struct kineto *kineto, const void *asker, const json_t *pids);
void kineto_offer(struct kineto *kineto, const void *asker, json_t *offer);
void kineto_withdraw(struct kineto *kineto, const void *asker);

#endif
