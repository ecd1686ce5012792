// SPDX-License-Identifier: MIT
#include "atrace/kernel/events.h"

#include <stdio.h>
#include <sys/param.h>

#include "atrace/record/launcher.h"
#include "clock.h"

static const char *const reasons[PAUSE_REASONS] = {
	[PAUSE_OTHER] = "other", [PAUSE_PREEMPTED] = "other", [PAUSE_NEW] = "start",
	[PAUSE_LOCK] = "lock",	 [PAUSE_FUTEX] = "futex",     [PAUSE_SLEEP] = "sleep",
	[PAUSE_POLL] = "poll",	 [PAUSE_IOCTL] = "ioctl",     [PAUSE_CHILD] = "child",
	[PAUSE_IO] = "io",	 [PAUSE_STOPPED] = "stopped",
};

struct kernel_events *kernel_events_new(struct recorder *recorder)
{
	struct kernel_events *events = allocate(1, sizeof(*events));

	events->recorder = events->tiles.recorder = recorder;
	events->shift_ns = events->tiles.shift_ns = clock_namespace_offset_ns();
	return events;
}

void kernel_events_finish(struct kernel_events *events)
{
	tiles_finish(&events->tiles);
	map_free(&events->thread_names);
	free(events);
}

static uint32_t text_label(struct kernel_events *events, const char *category, const char *name)
{
	return recorder_label(events->recorder, LABEL_TEXT, category, name);
}

static struct event event_of(const struct kernel_events *events, enum event_type type,
			     const struct kernel_header *header, uint64_t start, uint64_t end)
{
	return (struct event){
		.type = type,
		.pid = header->pid,
		.tid = header->tid,
		.time = start + events->shift_ns,
		.end = end + events->shift_ns,
	};
}

/* Between a time at which the recording is on and one at which it is off, the last that is on. */
static int64_t find_edge(const struct recorder *recorder, int64_t on, int64_t off)
{
	while (llabs(off - on) > 1) {
		int64_t middle = on + (off - on) / 2;

		*(recorder_is_on(recorder, middle) ? &on : &off) = middle;
	}
	return on;
}

/* A state can last for hours, so only its part of the recording is kept. */
static void write_state(struct recorder *recorder, struct event *event)
{
	const struct launcher *launcher = launcher_of(recorder);
	bool starts_on, ends_on;

	event->time = MAX(event->time, launcher->from);
	event->end = MIN(event->end, launcher->until - 1);
	if (event->end < event->time)
		return;
	starts_on = recorder_is_on(recorder, event->time);
	ends_on = recorder_is_on(recorder, event->end);
	if (starts_on && !ends_on)
		event->end = find_edge(recorder, event->time, event->end);
	else if (ends_on && !starts_on)
		event->time = find_edge(recorder, event->end, event->time);
	recorder_emit(recorder, event);
}

static void name_thread(struct kernel_events *events, const struct kernel_pause *pause)
{
	const struct kernel_header *header = &pause->header;
	uint32_t *written = map_at(&events->thread_names, map_pair(header->pid, header->tid));
	uint32_t name = text_label(events, "", pause->name);

	if (*written != name)
		recorder_name_thread(events->recorder, header->pid, header->tid, pause->name);
	*written = name;
}

static const char *waker_name(const struct kernel_pause *pause)
{
	if (pause->waker_kind == WAKER_TIMER)
		return "(timer)";
	return pause->waker_kind == WAKER_INTERRUPT ? "(interrupt)" : pause->waker;
}

static void write_blocked(struct kernel_events *events, const struct kernel_pause *pause)
{
	struct event event =
		event_of(events, EVENT_BLOCKED, &pause->header, pause->off, pause->ready);

	event.label = text_label(events, reasons[pause->reason % PAUSE_REASONS], waker_name(pause));
	event.value = map_pair(pause->waker_pid, pause->waker_tid);
	event.correlation = pause->done ? pause->done + events->shift_ns : 0;
	write_state(events->recorder, &event);
}

static void write_pause(struct kernel_events *events, const struct kernel_pause *pause)
{
	const struct kernel_header *header = &pause->header;
	struct event event;

	name_thread(events, pause);
	if (pause->off > pause->on) {
		event = event_of(events, EVENT_RUNNING, header, pause->on, pause->off);
		event.value = header->cpu;
		write_state(events->recorder, &event);
	}
	/* A new thread is blocked for no time, which says who started it. */
	if (pause->ready > pause->off || pause->reason == PAUSE_NEW)
		write_blocked(events, pause);
	if (header->time > pause->ready) {
		event = event_of(events, EVENT_QUEUED, header, pause->ready, header->time);
		event.label = *pause->rival ? text_label(events, "", pause->rival) : 0;
		write_state(events->recorder, &event);
	}
}

static void write_ioctl(struct kernel_events *events, const struct kernel_ioctl *ioctl)
{
	const struct event_arg result = { text_label(events, "", "result"), NULL, ioctl->result };
	struct event event =
		event_of(events, EVENT_SLICE, &ioctl->header, ioctl->start, ioctl->header.time);
	char name[KERNEL_NAME_SIZE + 32];

	snprintf(name, sizeof(name), "ioctl %s %#x", *ioctl->file ? ioctl->file : "dmabuf",
		 ioctl->command);
	event.label = recorder_label(events->recorder, LABEL_CALL, "ioctl", name);
	event.arg_count = ioctl->result != 0;
	event.args = &result;
	recorder_emit(events->recorder, &event);
}

static struct signaled_fence *slot_by_number(struct kernel_events *events,
					     const struct kernel_fence *fence)
{
	return &events->by_number[(fence->context * 61 + fence->seqno) % RECENT_FENCES];
}

/* A context runs its work in order, so none starts before the last is done. */
static void write_fence(struct kernel_events *events, const struct kernel_fence *fence)
{
	struct signaled_fence *last = &events->by_context[fence->context % RECENT_FENCES];
	const struct event_arg args[] = {
		{ text_label(events, "", "context"), NULL, fence->context },
		{ text_label(events, "", "seqno"), NULL, fence->seqno },
	};
	struct event work = event_of(events, EVENT_WORK, &fence->header, fence->start,
				     fence->header.time),
		     submit = work;

	if (last->context == fence->context)
		work.time = MIN(MAX(work.time, last->time), work.end);
	*last = (struct signaled_fence){ fence->context, fence->seqno, work.end };
	*slot_by_number(events, fence) = *last;

	work.label = recorder_label(events->recorder, LABEL_COMPUTE, "fence", "dma_fence");
	work.track = text_label(events, *fence->file ? fence->file : "dma_fence", "fences");
	work.tid = 0;
	work.value = work.end;
	work.arg_count = 2;
	work.args = args;
	recorder_emit(events->recorder, &work);

	submit.type = EVENT_SUBMIT;
	submit.value = work.value;
	submit.end = 0;
	recorder_emit(events->recorder, &submit);
}

static void write_fence_wait(struct kernel_events *events, const struct kernel_fence *wait)
{
	const struct signaled_fence *fence = slot_by_number(events, wait);
	struct event event =
		event_of(events, EVENT_WORK_WAIT, &wait->header, wait->start, wait->header.time);

	event.label = recorder_label(events->recorder, LABEL_CALL, "fence", "dma_fence_wait");
	if (fence->context == wait->context && fence->seqno == wait->seqno)
		event.value = fence->time;
	recorder_emit(events->recorder, &event);
}

void kernel_events_take(void *context, const struct kernel_header *header)
{
	struct kernel_events *events = context;
	const void *record = header;

	switch (header->type) {
	case KERNEL_PAUSE:
		write_pause(events, record);
		break;
	case KERNEL_IOCTL:
		write_ioctl(events, record);
		break;
	case KERNEL_FENCE:
		write_fence(events, record);
		break;
	case KERNEL_FENCE_WAIT:
		write_fence_wait(events, record);
		break;
	case KERNEL_JOB:
		tiles_take_job(&events->tiles, record);
		break;
	case KERNEL_CLOCK:
		tiles_take_clock(&events->tiles, record);
		break;
	}
}
