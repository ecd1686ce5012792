// SPDX-License-Identifier: MIT
/* A recording's chunks. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "atrace/formats/recording_state.h"
#include "atrace/wire/chunk.h"

#define READ_BYTES (256 << 10)
/* Each false start costs a checksum, so the search for the next good chunk has an end. */
#define MAX_FALSE_STARTS 256

struct window {
	struct input *input;
	struct text bytes;
	size_t at;
	uint64_t offset; /* of bytes.data in the file */
};

/* Returns where the next @count bytes are, or NULL if the file ends first. */
static const uint8_t *peek(struct window *window, size_t count)
{
	struct text *bytes = &window->bytes;
	size_t got = 1;

	if (bytes->length - window->at < count && window->at) {
		bytes->length -= window->at;
		memmove(bytes->data, bytes->data + window->at, bytes->length);
		window->offset += window->at;
		window->at = 0;
	}
	while (bytes->length - window->at < count && got) {
		if (!text_reserve(bytes, READ_BYTES))
			out_of_memory();
		got = input_read(window->input, bytes->data + bytes->length, READ_BYTES);
		bytes->length += got;
	}
	return bytes->length - window->at < count ? NULL :
						    (const uint8_t *)bytes->data + window->at;
}

/* Finds the next whole chunk, past any damage, and returns its payload; NULL at the end. */
static const uint8_t *next_chunk(struct reading *reading, struct window *window,
				 struct chunk_header *header, int *false_starts)
{
	uint64_t expected = window->offset + window->at;
	const uint8_t *bytes;

	reading->offset = expected;
	for (; *false_starts < MAX_FALSE_STARTS && (bytes = peek(window, sizeof(*header)));
	     window->at++) {
		memcpy(header, bytes, sizeof(*header));
		if (header->magic != CHUNK_MAGIC || header->length > CHUNK_MAX_BYTES)
			continue;
		bytes = peek(window, sizeof(*header) + header->length);
		if (!bytes || chunk_checksum(header, bytes + sizeof(*header)) != header->checksum) {
			++*false_starts;
			continue;
		}
		if (window->offset + window->at != expected)
			note_repair(reading, DROP_DAMAGED);
		reading->offset = window->offset + window->at;
		window->at += sizeof(*header) + header->length;
		return bytes + sizeof(*header);
	}
	if (window->offset + window->bytes.length > expected)
		note_repair(reading, DROP_DAMAGED);
	return NULL;
}

static int part_for(uint32_t type)
{
	for (int i = 0; recording_parts[i]; i++) {
		if (type >= recording_parts[i]->first_type && type <= recording_parts[i]->last_type)
			return i;
	}
	return -1;
}

static void read_events(struct reading *reading, struct cursor *in)
{
	struct recording *recording = &reading->recording;
	struct event_arg args[EVENT_MAX_ARGS];
	struct codec codec = { 0 };
	struct event event;

	while (decode_event(&codec, in, &event, args)) {
		int part = event.type < EVENT_FIRST_PROBE ? -1 : part_for(event.type);

		if (event.time < 0 || event.time > MAX_TIME_NS) {
			note_repair(reading, DROP_TIMESTAMP);
			continue;
		}
		if (!event.clock)
			recording->last_time = MAX(recording->last_time, event.time);
		if (part < 0)
			recording_add(recording, &event);
		else if (recording_parts[part]->event)
			recording_parts[part]->event(recording, reading->part_states[part], &event);
	}
}

static void read_start(struct reading *reading, struct cursor *in)
{
	int64_t epoch_offset = get_signed(in), kept_from = get_signed(in);

	if (epoch_offset > -MAX_TIME_NS && epoch_offset < MAX_TIME_NS)
		reading->rank->file_base_ns = epoch_offset;
	if (kept_from > 0 && kept_from <= MAX_TIME_NS)
		reading->recording.kept_from = kept_from;
	reading->rank->host = intern_text(reading, get_string(in));
}

static void read_chunk(struct reading *reading, const struct chunk_header *header,
		       const uint8_t *payload)
{
	struct cursor in = { payload, payload + header->length, false };
	struct trace *trace = reading->recording.trace;
	int part = part_for(header->type);

	if (header->type == CHUNK_START)
		read_start(reading, &in);
	else if (header->type == CHUNK_LABELS)
		labels_read(reading, &in);
	else if (header->type == CHUNK_EVENTS)
		read_events(reading, &in);
	else if (header->type == CHUNK_FINISH && get_varint(&in) == ENDED_AT_LIMIT)
		*vector_add(&trace->notes) = (struct note){
			trace->ranks.count - 1,
			intern_text(reading, "the recording ended early, at its size limit"),
		};
	else if (part >= 0 && recording_parts[part]->chunk)
		recording_parts[part]->chunk(&reading->recording, reading->part_states[part],
					     header->type, payload, header->length);
	if (in.failed)
		note_repair(reading, DROP_DAMAGED);
}

static int read_chunks(struct reading *reading, struct window *window, struct text *error)
{
	const struct trace *trace = reading->recording.trace;
	bool finished = false, any = false;
	struct chunk_header header;
	const uint8_t *payload;
	int false_starts = 0;

	while ((payload = next_chunk(reading, window, &header, &false_starts))) {
		if (strings_count(&trace->strings) > MAX_STRINGS - CHUNK_MAX_BYTES / 2 ||
		    trace->slices.count > MAX_SLICES) {
			text_append(error, "the recording has more names or slices than fit");
			return -EINVAL;
		}
		read_chunk(reading, &header, payload);
		finished = header.type == CHUNK_FINISH;
		any = true;
	}
	if (input_error(window->input)) {
		text_printf(error, "byte %" PRIu64 ": %s", window->offset + window->bytes.length,
			    input_error(window->input));
		return -EINVAL;
	}
	if (!any) {
		text_append(error, "the recording is cut off before its first event");
		return -EINVAL;
	}
	if (!finished)
		note_repair(reading, REPAIR_CUT_OFF);
	return 0;
}

static int read_header(struct window *window, struct text *error)
{
	const uint8_t *bytes = peek(window, sizeof(struct file_header));
	struct file_header header = { .version = FILE_VERSION };

	if (bytes) {
		memcpy(&header, bytes, sizeof(header));
		window->at += sizeof(header);
	}
	if (header.version == FILE_VERSION)
		return 0;
	text_printf(error, "this recording is of version %u, and this atrace reads version %d",
		    header.version, FILE_VERSION);
	return -EINVAL;
}

static int by_correlation(const void *first, const void *second, void *slices)
{
	const struct recording_link *a = first, *b = second;
	const struct slice *at = slices;

	if (a->correlation != b->correlation)
		return a->correlation < b->correlation ? -1 : 1;
	return (at[a->slice].start > at[b->slice].start) -
	       (at[a->slice].start < at[b->slice].start);
}

/* Of the slices that submitted the work's id, the latest before it, or else the first. */
static uint32_t find_submitter(const struct recording *recording, const struct slice *work)
{
	const struct recording_link *links = recording->submits.at;
	size_t low = 0, high = recording->submits.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (links[middle].correlation < work->correlation ||
		    (links[middle].correlation == work->correlation &&
		     recording->trace->slices.at[links[middle].slice].start <= work->start))
			low = middle + 1;
		else
			high = middle;
	}
	if (low && links[low - 1].correlation == work->correlation)
		return links[low - 1].slice;
	if (low < recording->submits.count && links[low].correlation == work->correlation)
		return links[low].slice;
	return NONE;
}

/* Work that no runtime call launched goes to the region that named it. */
static void link_regions(struct reading *reading)
{
	struct recording *recording = &reading->recording;
	struct slice *slices = recording->trace->slices.at;

	if (!recording->submits.count)
		return;
	qsort_r(recording->submits.at, recording->submits.count, sizeof(*recording->submits.at),
		by_correlation, slices);
	for (size_t i = reading->rank->first_slice; i < recording->trace->slices.count; i++) {
		if (kind_is_on_device(slices[i].kind) && slices[i].launcher == NONE &&
		    slices[i].correlation != NO_CORRELATION)
			slices[i].launcher = find_submitter(recording, &slices[i]);
	}
}

static void finish(struct reading *reading)
{
	struct recording *recording = &reading->recording;

	slices_close_all(reading);
	clocks_fit(reading);
	for (int i = 0; recording_parts[i]; i++) {
		if (recording_parts[i]->end)
			recording_parts[i]->end(recording, reading->part_states[i]);
	}
	tracks_name(reading);
	if (recording->trace->keep & KEEP_STACKS)
		stacks_draw(reading);
	trace_end_rank(recording->trace);
	link_regions(reading);
	for (int i = 0; recording_parts[i]; i++) {
		if (recording_parts[i]->finish)
			recording_parts[i]->finish(recording, reading->part_states[i]);
		free(reading->part_states[i]);
	}
}

static void reading_free(struct reading *reading)
{
	vector_for_each(thread, &reading->threads)
		free(thread->open.at);
	vector_for_each(clock, &reading->clocks) {
		free(clock->readings.at);
		free(clock->slices.at);
		free(clock->instants.at);
		free(clock->counters.at);
		if (clock->fit)
			clock_fit_free(clock->fit);
	}
	free(reading->recording.submits.at);
	free(reading->recording.awaits.at);
	free(reading->part_states);
	free(reading->labels.at);
	free(reading->threads.at);
	free(reading->clocks.at);
	map_free(&reading->label_ids);
	map_free(&reading->thread_ids);
	map_free(&reading->clock_ids);
	map_free(&reading->queues);
	map_free(&reading->process_names);
	map_free(&reading->stacks);
	text_free(&reading->scratch);
}

int recording_read(struct trace *trace, struct input *input, struct text *error)
{
	struct reading reading = { .recording.trace = trace, .rank = trace_last_rank(trace) };
	struct window window = { .input = input };
	size_t parts = 0;
	int ret;

	reading.rank->is_recording = true;
	reading.first_sample = trace->samples.count;
	while (recording_parts[parts])
		parts++;
	reading.part_states = allocate(parts, sizeof(*reading.part_states));
	for (size_t i = 0; i < parts; i++)
		reading.part_states[i] = allocate(1, recording_parts[i]->state_size ?: 1);
	ret = read_header(&window, error) ?: read_chunks(&reading, &window, error);
	finish(&reading);
	text_free(&window.bytes);
	reading_free(&reading);
	return ret;
}
