// SPDX-License-Identifier: MIT
#include <string.h>
#include <time.h>

#include "atrace/runtime/state.h"
#include "atrace/wire/codec.h"

bool atrace_rt_active(void)
{
	return atrace_rt_attached() && !is_paused(process.session);
}

uint32_t atrace_rt_label(enum label_kind kind, const char *category, const char *name)
{
	if (!atrace_rt_attached())
		return 0;
	return label_intern(&process.session->labels, kind, category ?: "", name ?: "");
}

int64_t atrace_rt_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t atrace_rt_correlations(uint64_t count)
{
	if (!atrace_rt_attached())
		return 0;
	return __atomic_fetch_add(&process.session->correlation, count, __ATOMIC_RELAXED);
}

void atrace_rt_begin(uint32_t label)
{
	struct session *session = current_session();

	if (session && push_slice(session))
		emit_cell(session, CELL_BEGIN | label);
}

void atrace_rt_end(uint32_t label)
{
	struct session *session = current_session();

	if (session && pop_slice())
		emit_cell(session, CELL_END | label);
}

void emit_event(struct session *session, const struct event *event)
{
	uint8_t bytes[EVENT_MAX_BYTES + sizeof(struct cell)];
	size_t length = encode_event(&(struct codec){ 0 }, bytes, event) - bytes;
	size_t cells = (length + sizeof(struct cell) - 1) / sizeof(struct cell);
	struct cell *first;
	uint64_t position;

	if (!has_room())
		return;
	memset(bytes + length, 0, sizeof(*first));
	position = reserve((cells + 1) * sizeof(*first));
	first = cell_at(position);
	first->time = stamp(session);
	first->data = length;
	/* Should the thread die here, the launcher still knows how much to skip. */
	__atomic_store_n(&first->tag, CELL_PENDING, __ATOMIC_RELEASE);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	for (size_t i = 0; i < cells; i++)
		memcpy(cell_at(position + (i + 1) * sizeof(*first)), bytes + i * sizeof(*first),
		       sizeof(*first));
	__atomic_store_n(&first->tag, CELL_EVENT, __ATOMIC_RELEASE);
}

static bool is_kept(const struct session *session, const struct event *event)
{
	switch (event->type) {
	case EVENT_BEGIN:
		return push_slice(session);
	case EVENT_END:
		return pop_slice();
	case EVENT_CONTEXT:
		return innermost_is_kept();
	case EVENT_CLOCK:
	case EVENT_LOST:
	case EVENT_NOTE:
	case EVENT_PROCESS:
	case EVENT_THREAD:
	case EVENT_RANK:
		return true;
	default:
		/* What is reported late, such as device work, is the launcher's to judge. */
		return event->lasting || event->time || !is_paused(session);
	}
}

void atrace_rt_emit(const struct event *event)
{
	struct session *session = current_session();

	if (session && is_kept(session, event))
		emit_event(session, event);
}
