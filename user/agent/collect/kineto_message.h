/* SPDX-License-Identifier: MIT */
/* The datagrams of libkineto's daemon protocol, in the host's byte order. */
#ifndef AGENT_COLLECT_KINETO_MESSAGE_H
#define AGENT_COLLECT_KINETO_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KINETO_POLL "req"
#define KINETO_CONTEXT "ctxt"

struct kineto_header {
	size_t payload_size;
	char type[32];
};

/* The job id that it also carries is only the sender's word, and is left out. */
struct kineto_message {
	bool is_poll; /* else it tells of a new GPU context */
	bool idle; /* a poll: no trace is pending or running */
	int32_t pid; /* in the sender's own namespace */
};

bool kineto_message_parse(const void *data, size_t size, struct kineto_message *message);

#endif
