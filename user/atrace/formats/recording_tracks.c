// SPDX-License-Identifier: MIT
/* What a recording's events refer to: labels, threads, queues and clocks. */
#include <stdio.h>
#include <sys/param.h>

#include "atrace/formats/recording_state.h"
#include "common/utf8.h"

uint32_t intern_text(struct reading *reading, const char *text)
{
	struct text *clean = &reading->scratch;
	uint32_t code;

	text_clear(clean);
	while (*text) {
		size_t length = utf8_decode(text, &code);

		if (length)
			text_append_bytes(clean, text, length);
		else
			text_append(clean, "\xef\xbf\xbd");
		text += length ?: 1;
	}
	return strings_intern(&reading->recording.trace->strings, whole_text(clean));
}

static enum slice_kind kind_of(uint64_t stored)
{
	static const enum slice_kind kinds[LABEL_KINDS] = {
		[LABEL_TEXT] = SLICE_ANNOTATION,
		[LABEL_OVERHEAD] = SLICE_OTHER,
		[LABEL_STEP] = SLICE_STEP,
		[LABEL_REGION] = SLICE_ANNOTATION,
		[LABEL_FUNCTION] = SLICE_FUNCTION,
		[LABEL_OPERATOR] = SLICE_OPERATOR,
		[LABEL_CALL] = SLICE_RUNTIME,
		[LABEL_COMPUTE] = SLICE_COMPUTE,
		[LABEL_COMMUNICATION] = SLICE_COMMUNICATION,
		[LABEL_MEMORY] = SLICE_MEMORY,
		[LABEL_SYNC] = SLICE_SYNC,
		[LABEL_DEVICE_REGION] = SLICE_DEVICE_ANNOTATION,
	};

	return stored < LABEL_KINDS ? kinds[stored] : SLICE_OTHER;
}

void labels_read(struct reading *reading, struct cursor *in)
{
	while (in->at < in->end) {
		uint32_t label = get_varint(in);
		enum slice_kind kind = kind_of(get_varint(in));
		const char *name = get_string(in), *category = get_string(in);

		if (in->failed || map_has(&reading->label_ids, label))
			continue;
		*map_at(&reading->label_ids, label) = reading->labels.count;
		*vector_add(&reading->labels) = (struct recording_label){
			.kind = kind,
			.name = intern_text(reading, name),
			.category = intern_text(reading, category),
		};
	}
}

struct recording_label recording_label(const struct recording *recording, uint32_t label)
{
	const struct reading *reading = reading_of(recording);
	uint32_t index = map_get(&reading->label_ids, label);

	return index == NONE ? (struct recording_label){ .kind = SLICE_ANNOTATION } :
			       reading->labels.at[index];
}

struct thread *thread_of(struct reading *reading, uint32_t pid, uint32_t tid)
{
	uint32_t *index = map_at(&reading->thread_ids, map_pair(pid, tid));

	if (*index == NONE) {
		*index = reading->threads.count;
		*vector_add(&reading->threads) = (struct thread){ pid, tid, .track = NONE };
	}
	return &reading->threads.at[*index];
}

static uint32_t intern_number(struct trace *trace, uint32_t number)
{
	char text[16];

	(void)snprintf(text, sizeof(text), "%u", number);
	return strings_intern(&trace->strings, text);
}

uint32_t recording_thread(struct recording *recording, uint32_t pid, uint32_t tid)
{
	struct thread *thread = thread_of(reading_of(recording), pid, tid);
	struct trace *trace = recording->trace;

	if (thread->track == NONE)
		thread->track = trace_add_track(trace, TRACK_HOST, intern_number(trace, pid),
						intern_number(trace, tid));
	return thread->track;
}

uint32_t track_of(struct reading *reading, const struct event *event, enum slice_kind kind)
{
	struct trace *trace = reading->recording.trace;
	bool on_device = kind_is_on_device(kind);
	struct recording_label label;
	uint32_t *track;

	if (!event->track && !on_device)
		return recording_thread(&reading->recording, event->pid, event->tid);
	track = map_at(&reading->queues, map_pair(on_device, event->track));
	if (*track == NONE) {
		label = recording_label(&reading->recording, event->track);
		*track = trace_add_track(trace, on_device ? TRACK_DEVICE : TRACK_ASYNC,
					 label.category, label.name);
		trace->tracks.at[*track].process_name = label.category;
		trace->tracks.at[*track].thread_name = label.name;
	}
	return *track;
}

void tracks_name(struct reading *reading)
{
	vector_for_each(thread, &reading->threads) {
		uint32_t process = map_get(&reading->process_names, thread->pid);
		struct track *track;

		if (thread->track == NONE)
			continue;
		track = &reading->recording.trace->tracks.at[thread->track];
		track->thread_name = thread->name ?: track->thread_name;
		track->process_name = process == NONE ? track->process_name : process;
	}
}

struct device_clock *clock_of(struct reading *reading, uint32_t label)
{
	uint32_t *index = map_at(&reading->clock_ids, label);

	if (*index == NONE) {
		*index = reading->clocks.count;
		*vector_add(&reading->clocks) = (struct device_clock){ 0 };
	}
	return &reading->clocks.at[*index];
}

static int64_t host_time(const struct device_clock *clock, int64_t time)
{
	time = MIN(MAX(time, 0), MAX_TIME_NS);
	if (clock->fit)
		time = clock_fit_host_time(clock->fit, time);
	return MIN(MAX(time, 0), MAX_TIME_NS);
}

int64_t recording_host_time(struct recording *recording, uint32_t clock, int64_t time)
{
	return clock ? host_time(clock_of(reading_of(recording), clock), time) : time;
}

void clocks_fit(struct reading *reading)
{
	struct trace *trace = reading->recording.trace;

	vector_for_each(clock, &reading->clocks) {
		if (clock->readings.count)
			clock->fit = clock_fit_new(clock->readings.at, clock->readings.count);
		vector_for_each(id, &clock->slices) {
			struct slice *slice = &trace->slices.at[*id];

			slice->start = host_time(clock, slice->start);
			slice->end = host_time(clock, slice->end);
			slice->end =
				MIN(MAX(slice->end, slice->start), slice->start + MAX_DURATION_NS);
		}
		vector_for_each(id, &clock->instants)
			trace->instants.at[*id].time =
				host_time(clock, trace->instants.at[*id].time);
		vector_for_each(id, &clock->counters)
			trace->counters.at[*id].time =
				host_time(clock, trace->counters.at[*id].time);
	}
	reading->clocks_fitted = true;
}
