/* SPDX-License-Identifier: MIT */
/* Messages over a stream socket, batched in both directions. */
#ifndef SAMPLER_CHANNEL_H
#define SAMPLER_CHANNEL_H

#include "common/text.h"
#include "protocol.h"

struct channel {
	int fd;
	struct text out;
	size_t sent;
	struct text in;
	size_t taken;
};

void channel_close(struct channel *channel);

void channel_put(struct channel *channel, struct message header, const void *payload);
void channel_put_text(struct channel *channel, struct message header, const char *text);
/* -EAGAIN if the socket does not block and some is left. */
int channel_flush(struct channel *channel);

/* Reads once. -EPIPE when the peer has gone. */
int channel_fill(struct channel *channel);
/* The next whole message, valid until the next fill; else NULL. */
const struct message *channel_next(struct channel *channel);
/* Blocks until @deadline_ns for one message. */
const struct message *channel_wait(struct channel *channel, uint64_t deadline_ns);

#endif
