// SPDX-License-Identifier: MIT
#include "loop.h"

#include <poll.h>
#include <stdlib.h>

#include "lib/clock.h"

#define LONGEST_WAIT_NS (3600 * NSEC_PER_SEC)

struct loop_source {
	int fd;
	uint64_t deadline_ns;
	loop_callback *callback; /* NULL once removed */
	void *context;
};

/* There are a dozen sources or so, for which arrays and poll() are the simplest thing. */
struct loop {
	struct loop_source **sources;
	struct pollfd *waits;
	size_t count;
	bool quitting;
};

struct loop *loop_new(void)
{
	return calloc(1, sizeof(struct loop));
}

void loop_free(struct loop *loop)
{
	if (!loop)
		return;
	for (size_t i = 0; i < loop->count; i++)
		free(loop->sources[i]);
	free(loop->sources);
	free(loop->waits);
	free(loop);
}

struct loop_source *loop_add(struct loop *loop, int fd, loop_callback *callback, void *context)
{
	struct loop_source **sources = reallocarray(loop->sources, loop->count + 1, sizeof(void *));
	struct pollfd *waits = reallocarray(loop->waits, loop->count + 1, sizeof(*waits));
	struct loop_source *source = sources && waits ? malloc(sizeof(*source)) : NULL;

	loop->sources = sources ?: loop->sources;
	loop->waits = waits ?: loop->waits;
	if (!source)
		return NULL;
	*source = (struct loop_source){ fd, LOOP_NEVER, callback, context };
	loop->waits[loop->count].revents = 0;
	loop->sources[loop->count++] = source;
	return source;
}

void loop_remove(struct loop_source *source)
{
	if (source)
		source->callback = NULL;
}

void loop_set_deadline(struct loop_source *source, uint64_t deadline_ns)
{
	source->deadline_ns = deadline_ns;
}

uint64_t loop_deadline(const struct loop_source *source)
{
	return source->deadline_ns;
}

void loop_quit(struct loop *loop)
{
	loop->quitting = true;
}

/* Frees removed sources, and returns the earliest deadline. */
static uint64_t prepare(struct loop *loop)
{
	uint64_t earliest = monotonic_ns() + LONGEST_WAIT_NS;
	size_t kept = 0;

	for (size_t i = 0; i < loop->count; i++) {
		struct loop_source *source = loop->sources[i];

		if (!source->callback) {
			free(source);
			continue;
		}
		if (source->deadline_ns < earliest)
			earliest = source->deadline_ns;
		loop->waits[kept] = (struct pollfd){ .fd = source->fd, .events = POLLIN };
		loop->sources[kept++] = source;
	}
	loop->count = kept;
	return earliest;
}

static void dispatch(struct loop *loop)
{
	uint64_t now = monotonic_ns();

	for (size_t i = 0; i < loop->count; i++) {
		struct loop_source *source = loop->sources[i];
		bool due = now >= source->deadline_ns;

		if (due)
			source->deadline_ns = LOOP_NEVER;
		if (source->callback && (due || loop->waits[i].revents))
			source->callback(source->context);
	}
}

void loop_run(struct loop *loop)
{
	while (!loop->quitting) {
		uint64_t deadline_ns = prepare(loop);

		if (poll(loop->waits, loop->count, milliseconds_until(deadline_ns)) >= 0)
			dispatch(loop);
	}
}
