// SPDX-License-Identifier: MIT
#include <string.h>

#include "atrace/runtime/atrace.h"
#include "atrace/runtime/state.h"
#include "atrace/wire/traceparent.h"

int atrace_is_recording(void)
{
	struct session *session = current_session();

	return session && !is_paused(session);
}

/* Most names are constants, so the address finds the label; but a buffer may be reused. */
static inline uint32_t region_label(struct session *session, const char *name)
{
	uint32_t *remembered =
		&process.names[((uintptr_t)name * 0x9e3779b97f4a7c15 >> 32) % REMEMBERED_NAMES];
	uint32_t label = __atomic_load_n(remembered, __ATOMIC_ACQUIRE);

	if (!label || strcmp(label_name(&session->labels, label), name)) {
		label = label_intern(&session->labels, LABEL_REGION, "region", name);
		if (!label)
			return process.region_end;
		__atomic_store_n(remembered, label, __ATOMIC_RELEASE);
	}
	return label;
}

void atrace_region_begin(const char *name)
{
	struct session *session = current_session();

	if (session && push_slice(session))
		emit_cell(session, CELL_BEGIN | region_label(session, name ?: ""));
}

void atrace_region_end(void)
{
	struct session *session = current_session();

	if (session && pop_slice())
		emit_cell(session, CELL_END | process.region_end);
}

void atrace_step_begin(const char *name)
{
	if (current_session())
		atrace_rt_begin(atrace_rt_label(LABEL_STEP, "step", name) ?: process.step_end);
}

void atrace_step_end(void)
{
	if (current_session())
		atrace_rt_end(process.step_end);
}

void atrace_mark(const char *name)
{
	if (atrace_is_recording())
		atrace_rt_emit(&(struct event){
			.type = EVENT_MARK,
			.label = atrace_rt_label(LABEL_TEXT, "mark", name),
		});
}

void atrace_counter(const char *name, double value)
{
	if (atrace_is_recording())
		atrace_rt_emit(&(struct event){
			.type = EVENT_COUNTER,
			.label = atrace_rt_label(LABEL_TEXT, "value", name),
			.reading = value,
		});
}

static void set_paused(bool paused)
{
	struct session *session = current_session();
	uint32_t before;

	if (!session)
		return;
	if (paused)
		before = __atomic_fetch_or(&session->paused, PAUSED_BY_PROGRAM, __ATOMIC_RELAXED);
	else
		before = __atomic_fetch_and(&session->paused, ~PAUSED_BY_PROGRAM, __ATOMIC_RELAXED);
	if (!!(before & PAUSED_BY_PROGRAM) != paused)
		emit_event(session, &(struct event){ .type = paused ? EVENT_PAUSE : EVENT_RESUME });
}

void atrace_stop(void)
{
	set_paused(true);
}

void atrace_start(void)
{
	set_paused(false);
}

/* Jobs carry their ids before any recording starts, so these owe nothing to a session. */
uint64_t atrace_correlation_new(void)
{
	uint64_t pid = __atomic_load_n(&process.pid, __ATOMIC_RELAXED);
	static uint64_t count;

	if (!pid) {
		pid = SYSCALL(SYS_getpid);
		/* A program that execs keeps its pid, so the count starts from the clock. */
		__atomic_add_fetch(&count, atrace_rt_now() >> 2, __ATOMIC_RELAXED);
		__atomic_store_n(&process.pid, pid, __ATOMIC_RELAXED);
	}
	return pid << 40 | __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED) % (UINT64_C(1) << 40);
}

void atrace_correlate(uint64_t id)
{
	if (current_session())
		atrace_rt_emit(&(struct event){ .type = EVENT_CONTEXT, .correlation = id });
}

void atrace_await(uint64_t id)
{
	if (current_session() && innermost_is_kept())
		emit_event(process.session,
			   &(struct event){ .type = EVENT_AWAIT, .correlation = id });
}

void atrace_traceparent(const char *header)
{
	char kept[TRACEPARENT_LENGTH + 1];
	struct event_arg arg = { .text = kept };

	if (!current_session() || !header || !traceparent_parse(header, kept))
		return;
	arg.key = atrace_rt_label(LABEL_TEXT, "", "traceparent");
	atrace_rt_emit(&(struct event){ .type = EVENT_CONTEXT, .arg_count = 1, .args = &arg });
}
