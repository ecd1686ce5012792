// SPDX-License-Identifier: MIT
#include "atrace/formats/recording_kernel.h"

#include <math.h>
#include <sys/param.h>

#include "atrace/model/sort.h"
#include "common/escape.h"

/* Over less than this, the rounding of a nanosecond would show as drift. */
#define DRIFT_SPAN_NS 10000000

static uint32_t joined(struct trace *trace, const char *first, const char *second)
{
	struct text text = { 0 };
	uint32_t id;

	text_printf(&text, "%s %s", first, second);
	id = strings_intern(&trace->strings, whole_text(&text));
	text_free(&text);
	return id;
}

static uint32_t state_track(struct trace *trace, struct kernel *kernel, uint32_t thread)
{
	uint32_t *track = map_at(&kernel->state_tracks, thread);

	if (*track == NONE)
		*track = trace_add_track(
			trace, TRACK_ASYNC, trace->tracks.at[thread].pid,
			joined(trace, trace_string(trace, trace->tracks.at[thread].tid), "state"));
	return *track;
}

static void describe_state(struct trace *trace, const struct state *state, int64_t cpu)
{
	struct text args = { 0 };

	if (state->kind == STATE_RUNNING) {
		text_printf(&args, "{\"cpu\": %u}", (unsigned int)cpu);
	} else {
		text_printf(&args,
			    "{\"%s\": ", state->kind == STATE_QUEUED ? "behind" : "woken by");
		escape_json(&args, trace_string(trace, state->who));
		text_append_char(&args, '}');
	}
	trace_describe_slice(trace, strings_intern(&trace->details, whole_text(&args)), 0);
	text_free(&args);
}

static uint32_t state_name(struct trace *trace, const struct state *state)
{
	if (state->kind == STATE_BLOCKED)
		return joined(trace, "blocked:", trace_string(trace, state->reason));
	return strings_intern(&trace->strings, state->kind == STATE_QUEUED ? "ready" : "running");
}

static void add_state(struct recording *recording, struct kernel *kernel, const struct event *event)
{
	struct recording_label label = recording_label(recording, event->label);
	int64_t start = MAX(event->time, recording->kept_from);
	struct state state = { .who = label.name, .waker = NONE, .activity = NONE };
	struct trace *trace = recording->trace;
	struct slice *slice;
	uint32_t track;

	if (event->end < start || event->end > MAX_TIME_NS || event->end - start > MAX_DURATION_NS)
		return;
	state.kind = event->type - EVENT_RUNNING;
	state.thread = recording_thread(recording, event->pid, event->tid);
	if (state.kind == STATE_BLOCKED) {
		state.reason = label.category;
		if (event->value)
			state.waker = recording_thread(recording, (uint64_t)event->value >> 32,
						       event->value);
		if (event->correlation)
			*vector_add(&kernel->wakings) =
				(struct mention){ event->correlation, kernel->states.count, 0 };
	}
	track = state_track(trace, kernel, state.thread);
	state.slice = trace->slices.count;
	slice = trace_add_slice(trace, track, SLICE_OTHER, state_name(trace, &state), start);
	slice->end = event->end;
	slice->category = strings_intern(&trace->strings, "sched");
	if (trace->keep & KEEP_ARGS && (state.who || state.kind == STATE_RUNNING))
		describe_state(trace, &state, event->value);
	*vector_add(&kernel->states) = state;
}

static uint32_t add_slice(struct recording *recording, const struct event *event)
{
	struct event slice = *event;

	slice.type = EVENT_SLICE;
	slice.value = 0;
	return recording_add(recording, &slice);
}

static void add_work(struct recording *recording, struct kernel *kernel, const struct event *event)
{
	const struct trace *trace = recording->trace;
	uint32_t slice = NONE;

	if (event->value >= recording->kept_from && event->value <= MAX_TIME_NS)
		slice = add_slice(recording, event);
	if (slice == NONE || !kind_is_activity(trace->slices.at[slice].kind) ||
	    trace->tracks.at[trace->slices.at[slice].track].kind != TRACK_DEVICE)
		return;
	*map_at(&kernel->by_report, event->value) = kernel->works.count;
	*vector_add(&kernel->works) = (struct work){
		.slice = slice,
		.reported = event->value,
		.clock = event->clock,
		.device_start = event->time,
		.device_end = event->end,
		.waiter = NONE,
	};
}

static void take_event(struct recording *recording, void *state, const struct event *event)
{
	struct kernel *kernel = state;
	uint32_t id;

	switch (event->type) {
	case EVENT_RUNNING:
	case EVENT_QUEUED:
	case EVENT_BLOCKED:
		add_state(recording, kernel, event);
		break;
	case EVENT_WORK:
		add_work(recording, kernel, event);
		break;
	case EVENT_SUBMIT:
		id = recording_thread(recording, event->pid, event->tid);
		*vector_add(&kernel->submits) = (struct mention){ event->value, id, event->time };
		break;
	case EVENT_WORK_WAIT:
		id = event->track ? NONE : add_slice(recording, event);
		if (id != NONE)
			*vector_add(&kernel->waits) = (struct mention){ event->value, id, 0 };
		break;
	}
}

/* Over each track's first clock: a device starts another when its counter steps. */
static void describe_clocks(struct recording *recording, const struct kernel *kernel)
{
	struct trace *trace = recording->trace;
	struct map firsts = { 0 }, entries = { 0 }; /* by track */

	vector_for_each(work, &kernel->works) {
		uint32_t track = trace->slices.at[work->slice].track;
		const struct work *first;
		int64_t from, span;

		if (!work->clock)
			continue;
		if (!map_has(&firsts, track))
			*map_at(&firsts, track) = work - kernel->works.at;
		first = &kernel->works.at[map_get(&firsts, track)];
		from = recording_host_time(recording, first->clock, first->device_start);
		if (work == first) {
			*map_at(&entries, track) = trace->track_clocks.count;
			*vector_add(&trace->track_clocks) =
				(struct track_clock){ track, first->device_start - from, NAN };
		}
		span = recording_host_time(recording, work->clock, work->device_end) - from;
		if (work->clock == first->clock && span >= DRIFT_SPAN_NS)
			trace->track_clocks.at[map_get(&entries, track)].drift =
				(double)(work->device_end - first->device_start) / span - 1;
	}
	map_free(&firsts);
	map_free(&entries);
}

struct ordering {
	const struct slice *slices;
	const struct state *states;
};

static bool state_comes_before(const void *context, uint32_t first, uint32_t second)
{
	const struct ordering *ordering = context;
	const struct state *a = &ordering->states[first], *b = &ordering->states[second];
	const struct slice *x = &ordering->slices[a->slice], *y = &ordering->slices[b->slice];

	if (a->thread != b->thread)
		return a->thread < b->thread;
	return x->start != y->start ? x->start < y->start : x->end < y->end;
}

static void keep_states(struct trace *trace, const struct kernel *kernel)
{
	uint32_t *order = sorted_ids(kernel->states.count, state_comes_before,
				     &(struct ordering){ trace->slices.at, kernel->states.at });

	for (size_t i = 0; i < kernel->states.count; i++) {
		const struct state *state = &kernel->states.at[order[i]];
		const struct track *thread = &trace->tracks.at[state->thread];
		struct track *track = &trace->tracks.at[trace->slices.at[state->slice].track];

		*vector_add(&trace->states) = *state;
		if (track->thread_name)
			continue;
		track->process_name = thread->process_name;
		track->thread_name = joined(trace, trace_string(trace, thread->thread_name),
					    trace_string(trace, track->tid));
	}
	free(order);
}

static void finish(struct recording *recording, void *state)
{
	struct trace *trace = recording->trace;
	struct kernel *kernel = state;

	kernel_link_work(recording, kernel);
	describe_clocks(recording, kernel);
	keep_states(trace, kernel);

	free(kernel->works.at);
	map_free(&kernel->by_report);
	free(kernel->submits.at);
	free(kernel->waits.at);
	free(kernel->wakings.at);
	free(kernel->states.at);
	map_free(&kernel->state_tracks);
}

const struct recording_part kernel_part = {
	.first_type = EVENT_FIRST_KERNEL,
	.last_type = EVENT_LAST_KERNEL,
	.state_size = sizeof(struct kernel),
	.event = take_event,
	.finish = finish,
};
