// SPDX-License-Identifier: MIT
/* A recording's events, into the model. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "atrace/formats/recording_state.h"
#include "common/escape.h"

/* How far below the innermost open slice an end looks for its own. */
#define MAX_OVERLAPS 64
/* A slice's args grow no further than this. */
#define MAX_ARGS_BYTES 8192

/* The JSON object @known, with the event's args added. */
static uint32_t with_args(struct reading *reading, uint32_t known, const struct event *event)
{
	struct trace *trace = reading->recording.trace;
	const char *before = strings_get(&trace->details, known);
	struct text *json = &reading->scratch;

	if (!event->arg_count || !(trace->keep & KEEP_ARGS) || strlen(before) > MAX_ARGS_BYTES)
		return known;
	text_clear(json);
	text_append_bytes(json, before, known ? strlen(before) - 1 : 0);
	for (uint32_t i = 0; i < event->arg_count; i++) {
		const struct event_arg *arg = &event->args[i];

		text_append_char(json, json->length ? ',' : '{');
		escape_json(
			json,
			trace_string(trace, recording_label(&reading->recording, arg->key).name));
		text_append_char(json, ':');
		if (arg->text)
			escape_json(json, arg->text);
		else
			text_printf(json, "%" PRId64, arg->number);
	}
	text_append_char(json, '}');
	return strings_intern(&trace->details, whole_text(json));
}

static void describe(struct reading *reading, uint32_t id, const struct event *event)
{
	struct trace *trace = reading->recording.trace;
	struct slice *slice = &trace->slices.at[id];

	if (event->correlation && slice->correlation == NO_CORRELATION)
		slice->correlation = event->correlation;
	if (event->correlation && trace->tracks.at[slice->track].kind == TRACK_HOST)
		*vector_add(&reading->recording.submits) =
			(struct recording_link){ event->correlation, id };
	if (!event->arg_count || !(trace->keep & KEEP_ARGS))
		return;
	while (trace->args.count <= id)
		*vector_add(&trace->args) = 0;
	trace->args.at[id] = with_args(reading, trace->args.at[id], event);
}

static uint32_t add_slice(struct reading *reading, const struct event *event, uint32_t label_id,
			  int64_t start)
{
	struct recording_label label = recording_label(&reading->recording, label_id);
	struct trace *trace = reading->recording.trace;
	uint32_t track = track_of(reading, event, label.kind);

	trace_add_slice(trace, track, label.kind, label.name, start)->category = label.category;
	return trace->slices.count - 1;
}

static void end_slice(struct reading *reading, uint32_t id, int64_t time)
{
	struct slice *slice = &reading->recording.trace->slices.at[id];

	slice->end = MIN(MAX(time, slice->start), slice->start + MAX_DURATION_NS);
}

static void take_begin(struct reading *reading, const struct event *event)
{
	struct open_slice open = { event->label, NONE };

	if (event->time >= reading->recording.kept_from) {
		open.slice = add_slice(reading, event, event->label, event->time);
		describe(reading, open.slice, event);
	}
	*vector_add(&thread_of(reading, event->pid, event->tid)->open) = open;
}

static bool closes(const struct recording *recording, uint32_t end, uint32_t begin)
{
	struct recording_label label;

	if (!end || end == begin)
		return true;
	label = recording_label(recording, end);
	return !label.name && label.category == recording_label(recording, begin).category;
}

/* What was open when the ring begins is taken to begin there. */
static uint32_t close_slice(struct reading *reading, struct open_slice open,
			    const struct event *event)
{
	int64_t kept_from = reading->recording.kept_from;

	if (open.slice == NONE && event->time > kept_from)
		open.slice = add_slice(reading, event, open.label, kept_from);
	if (open.slice != NONE)
		end_slice(reading, open.slice, event->time);
	return open.slice;
}

static void take_end(struct reading *reading, const struct event *event)
{
	struct thread *thread = thread_of(reading, event->pid, event->tid);
	size_t count = thread->open.count;

	for (size_t at = count; at-- && count - at <= MAX_OVERLAPS;) {
		struct open_slice open = thread->open.at[at];

		if (!closes(&reading->recording, event->label, open.label))
			continue;
		memmove(&thread->open.at[at], &thread->open.at[at + 1],
			(count - at - 1) * sizeof(open));
		thread->open.count--;
		open.slice = close_slice(reading, open, event);
		if (open.slice != NONE)
			describe(reading, open.slice, event);
		return;
	}
	if (!reading->recording.kept_from)
		note_repair(reading, DROP_NEVER_BEGAN);
}

static void close_thread(struct reading *reading, struct thread *thread, int64_t time)
{
	const struct event end = { .pid = thread->pid, .tid = thread->tid, .time = time };

	vector_for_each(open, &thread->open) {
		if (close_slice(reading, *open, &end) != NONE)
			repair_note(reading->rank->repairs, REPAIR_NEVER_ENDED, NO_OFFSET);
	}
	thread->open.count = 0;
}

void slices_close_all(struct reading *reading)
{
	vector_for_each(thread, &reading->threads)
		close_thread(reading, thread, reading->recording.last_time);
}

static void take_context(struct reading *reading, const struct event *event)
{
	const struct thread *thread = thread_of(reading, event->pid, event->tid);
	uint32_t slice = thread->open.count ? thread->open.at[thread->open.count - 1].slice : NONE;

	if (slice != NONE && event->type == EVENT_AWAIT)
		*vector_add(&reading->recording.awaits) =
			(struct recording_link){ event->correlation, slice };
	else if (slice != NONE)
		describe(reading, slice, event);
}

static bool awaits_clock(const struct reading *reading, const struct event *event)
{
	return event->clock && !reading->clocks_fitted;
}

static int64_t placed(struct reading *reading, const struct event *event, int64_t time)
{
	return awaits_clock(reading, event) ?
		       time :
		       recording_host_time(&reading->recording, event->clock, time);
}

static uint32_t take_slice(struct reading *reading, const struct event *event)
{
	int64_t end = event->end;
	uint32_t slice;

	if (end < event->time || end - event->time > MAX_DURATION_NS) {
		note_repair(reading, DROP_DURATION);
		return NONE;
	}
	end = placed(reading, event, end);
	if (!awaits_clock(reading, event) && end < reading->recording.kept_from)
		return NONE;
	slice = add_slice(reading, event, event->label, placed(reading, event, event->time));
	end_slice(reading, slice, end);
	describe(reading, slice, event);
	if (awaits_clock(reading, event))
		*vector_add(&clock_of(reading, event->clock)->slices) = slice;
	else
		reading->recording.last_time = MAX(reading->recording.last_time, end);
	return slice;
}

static void take_point(struct reading *reading, const struct event *event)
{
	struct recording_label label = recording_label(&reading->recording, event->label);
	int64_t time = placed(reading, event, event->time);
	struct trace *trace = reading->recording.trace;
	bool awaits = awaits_clock(reading, event);
	uint32_t track;

	if (!(trace->keep & KEEP_POINTS) || (!awaits && time < reading->recording.kept_from) ||
	    (event->type == EVENT_COUNTER && !isfinite(event->reading)))
		return;
	track = track_of(reading, event, SLICE_ANNOTATION);
	if (event->type == EVENT_MARK) {
		uint32_t args = with_args(reading, 0, event);

		if (awaits)
			*vector_add(&clock_of(reading, event->clock)->instants) =
				trace->instants.count;
		*vector_add(&trace->instants) =
			(struct instant){ time, label.name, label.category, track, args, 't' };
	} else {
		if (awaits)
			*vector_add(&clock_of(reading, event->clock)->counters) =
				trace->counters.count;
		*vector_add(&trace->counters) =
			(struct counter){ time, event->reading, label.name, label.category, track };
	}
}

static bool is_time(int64_t time)
{
	return time >= 0 && time <= MAX_TIME_NS;
}

static void take_clock(struct reading *reading, const struct event *event)
{
	if (is_time(event->value) && is_time(event->end))
		*vector_add(&clock_of(reading, event->clock)->readings) =
			(struct clock_reading){ event->value, event->time, event->end };
}

static void take_frame(struct reading *reading, const struct event *event)
{
	struct trace *trace = reading->recording.trace;
	uint32_t caller = map_get(&reading->stacks, event->end);

	*map_at(&reading->stacks, event->value) = trace->frames.count;
	*vector_add(&trace->frames) =
		(struct frame){ recording_label(&reading->recording, event->label).name, caller };
}

static void take_sample(struct reading *reading, const struct event *event)
{
	uint32_t track;

	if (event->time < reading->recording.kept_from)
		return;
	if (event->end < 0 || event->end > MAX_DURATION_NS) {
		note_repair(reading, DROP_DURATION);
		return;
	}
	track = recording_thread(&reading->recording, event->pid, event->tid);
	*vector_add(&reading->recording.trace->samples) = (struct sample){
		.time = event->time,
		.weight_ns = event->end,
		.track = track,
		.frame = map_get(&reading->stacks, event->value),
		.off_cpu = event->type == EVENT_OFF_CPU_SAMPLE,
	};
}

static void take_fact(struct reading *reading, const struct event *event)
{
	uint32_t name = recording_label(&reading->recording, event->label).name;
	struct trace *trace = reading->recording.trace;
	struct rank *rank = reading->rank;

	switch (event->type) {
	case EVENT_LOST:
		rank->lost_events += MIN((uint64_t)event->value, UINT64_C(1) << 40);
		break;
	case EVENT_NOTE:
		*vector_add(&trace->notes) = (struct note){ trace->ranks.count - 1, name };
		break;
	case EVENT_PROCESS:
		*map_at(&reading->process_names, event->pid) = name;
		break;
	case EVENT_THREAD:
		thread_of(reading, event->pid, event->tid)->name = name;
		break;
	case EVENT_RANK:
		if (event->value >= 0 && event->end > event->value) {
			rank->number = event->value;
			rank->world_size = event->end;
			rank->numbered = true;
		}
		break;
	default: /* of a later release */
		break;
	}
}

uint32_t recording_add(struct recording *recording, const struct event *event)
{
	struct reading *reading = reading_of(recording);

	if (!is_time(event->time)) {
		note_repair(reading, DROP_TIMESTAMP);
		return NONE;
	}
	switch (event->type) {
	case EVENT_BEGIN:
		take_begin(reading, event);
		break;
	case EVENT_END:
		take_end(reading, event);
		break;
	case EVENT_SLICE:
		return take_slice(reading, event);
	case EVENT_CONTEXT:
	case EVENT_AWAIT:
		take_context(reading, event);
		break;
	case EVENT_GONE:
		close_thread(reading, thread_of(reading, event->pid, event->tid), event->time);
		break;
	case EVENT_MARK:
	case EVENT_COUNTER:
		take_point(reading, event);
		break;
	case EVENT_CLOCK:
		take_clock(reading, event);
		break;
	case EVENT_FRAME:
		take_frame(reading, event);
		break;
	case EVENT_CPU_SAMPLE:
	case EVENT_OFF_CPU_SAMPLE:
		take_sample(reading, event);
		break;
	default:
		take_fact(reading, event);
	}
	return NONE;
}
