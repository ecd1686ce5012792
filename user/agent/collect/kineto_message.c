// SPDX-License-Identifier: MIT
#include "kineto_message.h"

#include <string.h>

#define WANTS_ACTIVITIES 2

/* The sender's pid and those of its ancestors follow. */
struct poll {
	int32_t wanted, pid_count;
	int64_t job;
};

struct context {
	int32_t gpu, pid;
	int64_t job;
};

static bool parse_poll(const char *payload, size_t size, struct kineto_message *message)
{
	struct poll poll;

	if (size < sizeof(poll) + sizeof(message->pid))
		return false;
	memcpy(&poll, payload, sizeof(poll));
	*message =
		(struct kineto_message){ .is_poll = true, .idle = poll.wanted & WANTS_ACTIVITIES };
	memcpy(&message->pid, payload + sizeof(poll), sizeof(message->pid));
	return poll.pid_count > 0 && size == sizeof(poll) + poll.pid_count * sizeof(message->pid);
}

static bool parse_context(const char *payload, size_t size, struct kineto_message *message)
{
	struct context context;

	if (size != sizeof(context))
		return false;
	memcpy(&context, payload, sizeof(context));
	*message = (struct kineto_message){ .pid = context.pid };
	return true;
}

bool kineto_message_parse(const void *data, size_t size, struct kineto_message *message)
{
	struct kineto_header header;
	const char *payload;
	bool whole = false;

	if (size < sizeof(header))
		return false;
	memcpy(&header, data, sizeof(header));
	payload = (const char *)data + sizeof(header);
	size -= sizeof(header);
	if (header.payload_size != size)
		return false;
	if (!memcmp(header.type, KINETO_POLL, sizeof(KINETO_POLL)))
		whole = parse_poll(payload, size, message);
	else if (!memcmp(header.type, KINETO_CONTEXT, sizeof(KINETO_CONTEXT)))
		whole = parse_context(payload, size, message);
	return whole && message->pid > 0;
}
