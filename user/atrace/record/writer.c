// SPDX-License-Identifier: MIT
#include "atrace/record/writer.h"

#include <inttypes.h>
#include <sys/param.h>

#include "atrace/record/demangle.h"
#include "atrace/record/rank_path.h"
#include "atrace/record/recorder.h"
#include "common/log.h"

#define CHUNK_BYTES (128 << 10)
#define CELLS_AT_ONCE 256

static uint8_t *room_in(struct text *bytes, size_t size)
{
	if (!text_reserve(bytes, size))
		out_of_memory();
	return (uint8_t *)bytes->data + bytes->length;
}

static void filled_to(struct text *bytes, const uint8_t *end)
{
	bytes->length = (const char *)end - bytes->data;
}

static void batch_add(struct batch *batch, const struct event *event)
{
	filled_to(&batch->bytes,
		  encode_event(&batch->codec, room_in(&batch->bytes, EVENT_MAX_BYTES), event));
	batch->count++;
}

static void batch_clear(struct batch *batch)
{
	text_clear(&batch->bytes);
	*batch = (struct batch){ .bytes = batch->bytes };
}

static void share(struct writer *writer, uint32_t type, const void *payload, size_t length)
{
	struct shared_chunk *chunk;

	vector_for_each(output, &writer->outputs)
		file_append(&(*output)->file, type, payload, length, FOR_EVER);
	if (writer->is_rank)
		return;
	chunk = vector_add(&writer->shared);
	*chunk = (struct shared_chunk){ .type = type };
	text_append_bytes(&chunk->payload, payload, length);
	whole_text(&chunk->payload);
}

static bool names_code(enum label_kind kind)
{
	return kind == LABEL_FUNCTION || kind == LABEL_COMPUTE || kind == LABEL_COMMUNICATION;
}

static bool add_label(struct writer *writer, struct text *bytes, uint32_t label)
{
	uint32_t offset = __atomic_load_n(&writer->labels->offsets[label], __ATOMIC_ACQUIRE);
	const char *text = writer->labels->text + MIN(offset, LABEL_LAST_OFFSET);
	char name[LABEL_MAX_TEXT + 1], *demangled;
	uint8_t *out;

	if (!offset)
		return false;
	/* The program can write to the table, so only a copy is sure to end. */
	put_string((uint8_t *)name, text + 1, LABEL_MAX_TEXT);
	demangled = names_code(text[0]) ? demangle(name) : NULL;
	out = room_in(bytes, 2 * (VARINT_MAX_BYTES + LABEL_MAX_TEXT));
	out = put_varint(put_varint(out, label), (uint8_t)text[0]);
	out = put_string(out, demangled ?: name, LABEL_MAX_TEXT);
	free(demangled);
	out = put_string(out, text + strnlen(text + 1, LABEL_MAX_TEXT) + 2, LABEL_MAX_TEXT);
	filled_to(bytes, out);
	if (bytes->length >= writer->chunk_bytes) {
		share(writer, CHUNK_LABELS, bytes->data, bytes->length);
		text_clear(bytes);
	}
	return true;
}

/* What events refer to goes before them. */
static void flush_shared(struct writer *writer)
{
	uint32_t count =
		MIN(__atomic_load_n(&writer->labels->count, __ATOMIC_ACQUIRE), SESSION_LABELS);
	struct text bytes = { 0 };
	size_t awaited = 0;
	uint32_t *labels;

	while (writer->labels_seen + 1 < count)
		*vector_add(&writer->labels_awaited) = ++writer->labels_seen;
	labels = writer->labels_awaited.at;
	for (size_t i = 0; i < writer->labels_awaited.count; i++) {
		if (!add_label(writer, &bytes, labels[i]))
			labels[awaited++] = labels[i];
	}
	writer->labels_awaited.count = awaited;
	if (bytes.length)
		share(writer, CHUNK_LABELS, bytes.data, bytes.length);
	text_free(&bytes);

	if (writer->lasting.count)
		share(writer, CHUNK_EVENTS, writer->lasting.bytes.data,
		      writer->lasting.bytes.length);
	batch_clear(&writer->lasting);
}

static void flush_output(struct writer *writer, struct outlet *output)
{
	struct batch *batch = &output->batch;

	flush_shared(writer);
	if (batch->count && !file_append(&output->file, CHUNK_EVENTS, batch->bytes.data,
					 batch->bytes.length, recorder_now()))
		output->lost += batch->count;
	batch_clear(batch);
}

/* For one file alone, and never aged out. */
static void write_fact(struct outlet *output, const struct event *event, bool is_last)
{
	uint8_t bytes[EVENT_MAX_BYTES];
	size_t length = encode_event(&(struct codec){ 0 }, bytes, event) - bytes;

	if (is_last)
		file_append_last(&output->file, CHUNK_EVENTS, bytes, length);
	else if (!file_append(&output->file, CHUNK_EVENTS, bytes, length, FOR_EVER))
		return;
	if (event->type == EVENT_LOST)
		output->lost_written += event->value;
}

static void write_losses(struct outlet *output, bool is_last)
{
	struct event event = { .type = EVENT_LOST, .value = output->lost - output->lost_written };

	if (event.value)
		write_fact(output, &event, is_last);
}

static void close_output(struct writer *writer, struct outlet *output)
{
	file_close(&output->file);
	writer->failed |= output->file.state == FILE_FAILED;
	text_free(&output->batch.bytes);
	free(output);
}

static int add_output(struct writer *writer, const char *path)
{
	struct outlet *output = allocate(1, sizeof(*output));

	if (file_open(&output->file, path, &writer->options)) {
		close_output(writer, output);
		return -1;
	}
	vector_for_each(chunk, &writer->shared)
		file_append(&output->file, chunk->type, chunk->payload.data, chunk->payload.length,
			    FOR_EVER);
	*vector_add(&writer->outputs) = output;
	return 0;
}

int writer_open(struct writer *writer, const char *path)
{
	uint64_t most = writer->options.max_bytes;

	writer->chunk_bytes = most ? MIN(most / 16, CHUNK_BYTES) : CHUNK_BYTES;
	return add_output(writer, path);
}

static struct outlet *output_of(const struct writer *writer, uint32_t pid)
{
	uint32_t index = map_get(&writer->ranks, pid);

	return writer->outputs.at[index == NONE ? 0 : index];
}

/* A script may run one job after another, whose ranks then share files. */
static uint32_t rank_output(struct writer *writer, int64_t rank)
{
	char *path = rank_path(writer->outputs.at[0]->file.path, rank);
	uint32_t index = 0;

	while (index < writer->outputs.count && strcmp(writer->outputs.at[index]->file.path, path))
		index++;
	if (index == writer->outputs.count && add_output(writer, path))
		index = 0;
	free(path);
	return index;
}

static void take_rank(struct writer *writer, const struct event *event)
{
	if (!writer->is_rank && writer->outputs.at[0]->file.is_regular)
		*map_at(&writer->ranks, event->pid) = rank_output(writer, event->value);
	write_fact(output_of(writer, event->pid), event, false);
}

static void add_event(struct writer *writer, struct outlet *output, const struct event *event)
{
	batch_add(&output->batch, event);
	if (output->batch.bytes.length >= writer->chunk_bytes)
		flush_output(writer, output);
}

void writer_event(struct writer *writer, const struct event *event)
{
	if (event->type == EVENT_LOST) {
		output_of(writer, event->pid)->lost += MAX(event->value, 0);
	} else if (event->type == EVENT_RANK) {
		take_rank(writer, event);
	} else if (event->lasting) {
		batch_add(&writer->lasting, event);
		if (writer->lasting.bytes.length >= writer->chunk_bytes)
			flush_shared(writer);
	} else if (event->pid) {
		add_event(writer, output_of(writer, event->pid), event);
	} else {
		vector_for_each(output, &writer->outputs)
			add_event(writer, *output, event);
	}
}

static void add_cells(struct batch *batch, uint32_t pid, uint32_t tid, const struct cell *cells,
		      size_t count)
{
	uint8_t *out = room_in(&batch->bytes, (count + 1) * 3 * VARINT_MAX_BYTES);
	struct codec codec;

	out = encode_thread(&batch->codec, out, pid, tid);
	/* A copy can stay in registers, where the bytes written cannot alias it. */
	codec = batch->codec;
	for (size_t i = 0; i < count; i++) {
		struct cell cell = cells[i];

		/* The ops are in the order of the forms. */
		out = encode_short(&codec, out, cell.tag / CELL_BEGIN, cell.tag & CELL_LABEL_MASK,
				   cell.time, cell.data);
	}
	batch->codec = codec;
	batch->count += count;
	filled_to(&batch->bytes, out);
}

void writer_cells(struct writer *writer, uint32_t pid, uint32_t tid, const struct cell *cells,
		  size_t count)
{
	struct outlet *output = output_of(writer, pid);

	for (size_t done = 0; done < count; done += CELLS_AT_ONCE) {
		add_cells(&output->batch, pid, tid, cells + done, MIN(count - done, CELLS_AT_ONCE));
		if (output->batch.bytes.length >= writer->chunk_bytes)
			flush_output(writer, output);
	}
}

void writer_chunk(struct writer *writer, uint32_t type, uint32_t pid, const void *payload,
		  size_t length, int64_t time)
{
	struct outlet *output = output_of(writer, pid);

	vector_for_each(each, &writer->outputs)
		flush_output(writer, *each);
	if (length > CHUNK_MAX_BYTES)
		output->lost++;
	else if (!pid && time == FOR_EVER)
		share(writer, type, payload, length);
	else
		output->lost += !file_append(&output->file, type, payload, length, time);
}

void writer_flush(struct writer *writer, int64_t ring_end)
{
	vector_for_each(output, &writer->outputs) {
		file_begin(&(*output)->file);
		flush_output(writer, *output);
		write_losses(*output, false);
		file_trim(&(*output)->file, ring_end, false);
	}
}

bool writer_has_room(const struct writer *writer)
{
	vector_for_each(output, &writer->outputs) {
		if ((*output)->file.state <= FILE_OPEN)
			return true;
	}
	return false;
}

void writer_finish(struct writer *writer, int64_t ring_end)
{
	vector_for_each(each, &writer->outputs) {
		struct outlet *output = *each;
		struct file *file = &output->file;
		uint8_t ending;

		flush_output(writer, output);
		file_trim(file, ring_end, true);
		write_losses(output, true);
		ending = file->state == FILE_FULL ? ENDED_AT_LIMIT : ENDED_IN_FULL;
		file_append_last(file, CHUNK_FINISH, &ending, sizeof(ending));
		if (file->state == FILE_FULL)
			log_warning("%s: the recording ended early, at --max-size", file->path);
		if (output->lost && file->state != FILE_FAILED)
			log_warning("%s: dropped events: %" PRIu64, file->path, output->lost);
		if (each > writer->outputs.at)
			log_info("wrote a rank to %s", file->path);
	}
}

void writer_close(struct writer *writer)
{
	vector_for_each(output, &writer->outputs)
		close_output(writer, *output);
	vector_for_each(chunk, &writer->shared)
		text_free(&chunk->payload);
	free(writer->outputs.at);
	free(writer->shared.at);
	free(writer->labels_awaited.at);
	text_free(&writer->lasting.bytes);
	map_free(&writer->ranks);
}
