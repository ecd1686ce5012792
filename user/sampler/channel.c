// SPDX-License-Identifier: MIT
#include "channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/clock.h"

#define READ_SIZE 16384
/* A burst of new devices should not hold its buffer for ever. */
#define KEPT_BUFFER_SIZE 65536
/* Above the records of the largest device. */
#define MAX_UNREAD_SIZE (4U << 20)

static size_t padded(size_t length)
{
	return (length + 7) & ~(size_t)7;
}

void channel_close(struct channel *channel)
{
	if (channel->fd >= 0)
		close(channel->fd);
	text_free(&channel->out);
	text_free(&channel->in);
	*channel = (struct channel){ .fd = -1 };
}

void channel_put(struct channel *channel, struct message header, const void *payload)
{
	text_append_bytes(&channel->out, (const char *)&header, sizeof(header));
	text_append_bytes(&channel->out, payload, header.length);
	text_append_repeated(&channel->out, '\0', padded(header.length) - header.length);
}

void channel_put_text(struct channel *channel, struct message header, const char *text)
{
	header.length = strlen(text) + 1;
	channel_put(channel, header, text);
}

int channel_flush(struct channel *channel)
{
	struct text *out = &channel->out;

	if (out->failed)
		return -ENOMEM;
	while (channel->sent < out->length) {
		ssize_t sent = send(channel->fd, out->data + channel->sent,
				    out->length - channel->sent, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return -errno;
		channel->sent += sent < 0 ? 0 : sent;
	}
	channel->sent = 0;
	if (out->capacity > KEPT_BUFFER_SIZE)
		text_free(out);
	text_clear(out);
	return 0;
}

int channel_fill(struct channel *channel)
{
	struct text *in = &channel->in;
	ssize_t length;

	if (channel->taken) {
		in->length -= channel->taken;
		memmove(in->data, in->data + channel->taken, in->length);
		channel->taken = 0;
	}
	if (in->length > MAX_UNREAD_SIZE)
		return -EPROTO;
	if (!text_reserve(in, READ_SIZE))
		return -ENOMEM;
	length = recv(channel->fd, in->data + in->length, in->capacity - in->length - 1, 0);
	if (length < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : -errno;
	in->length += length;
	return length ? 0 : -EPIPE;
}

const struct message *channel_next(struct channel *channel)
{
	size_t available = channel->in.length - channel->taken;
	const struct message *message;

	if (available < sizeof(*message))
		return NULL;
	message = (const struct message *)(channel->in.data + channel->taken);
	if (available - sizeof(*message) < padded(message->length))
		return NULL;
	channel->taken += sizeof(*message) + padded(message->length);
	return message;
}

const struct message *channel_wait(struct channel *channel, uint64_t deadline_ns)
{
	struct pollfd readable = { .fd = channel->fd, .events = POLLIN };
	const struct message *message;

	while (!(message = channel_next(channel))) {
		if (!poll(&readable, 1, milliseconds_until(deadline_ns)) || channel_fill(channel))
			return NULL;
	}
	return message;
}
