// SPDX-License-Identifier: MIT
#include "atrace/formats/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "atrace/formats/chrome.h"
#include "atrace/formats/recording.h"
#include "atrace/formats/rocprof.h"
#include "atrace/model/parallel.h"
#include "atrace/wire/chunk.h"
#include "common/array.h"

/* A piece and its records then stay in a core's own cache. */
#define PIECE_BYTES (256 << 10)

struct document {
	struct trace *trace;
	struct stream stream;
	struct chrome chrome;
	bool is_trace;
	bool is_other_json; /* such as JSON lines, or an array of numbers */
};

/* Names what people hand over by mistake. */
static const char *why_not_json(const struct stream *stream)
{
	static const struct {
		const char *magic, *why;
	} others[] = {
		{ "\xff\xfe", "the text is UTF-16; convert it with iconv -f UTF-16 -t UTF-8" },
		{ "\xfe\xff", "the text is UTF-16; convert it with iconv -f UTF-16 -t UTF-8" },
		{ "PK\x03\x04", "this is a zip archive; unpack it first" },
		{ "\xfd\x37zXZ", "this is xz data; pipe it through xzcat" },
		{ "BZh", "this is bzip2 data; pipe it through bzcat" },
		{ "\x1f\x8b", "this is compressed twice; pipe it through zcat" },
		{ "SQLite format", "this is an SQLite database; have the profiler write JSON" },
		{ "version https://git-lfs", "this is a Git LFS pointer; run git lfs pull" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (starts_with(stream->json.start, others[i].magic))
			return others[i].why;
	}
	return "not a JSON trace: expected '{' or '['";
}

static void read_distributed_info(struct stream *stream, struct rank *rank)
{
	struct stream_walk walk = { 0 };

	while (stream_member(stream, &walk)) {
		int64_t value = stream_integer(stream);

		if (walk_is_at(&walk, "rank") && value >= 0) {
			rank->number = value;
			rank->numbered = true;
		} else if (walk_is_at(&walk, "world_size") && value > 0) {
			rank->world_size = value;
		}
	}
}

static void read_base_time(struct stream *stream, struct rank *rank)
{
	uint64_t offset = stream_offset(stream);
	int64_t base = stream_integer(stream);

	if (base > -MAX_TIME_NS && base < MAX_TIME_NS)
		rank->file_base_ns = base;
	else if (stream->state == STREAM_OK)
		stream_fail(stream, offset,
			    "baseTimeNanoseconds is not a time before the year 2096");
}

static void read_events(struct document *document)
{
	struct stream *stream = &document->stream;
	int next = stream_peek(stream);

	if (next == '[') {
		document->is_trace = true;
		chrome_read_events(&document->chrome, stream);
	} else if (next != EOF) {
		stream_fail(stream, stream_offset(stream), "traceEvents is not an array");
	}
}

static void read_object(struct document *document)
{
	struct rank *rank = trace_last_rank(document->trace);
	struct stream *stream = &document->stream;
	struct stream_walk walk = { 0 };

	while (stream_member(stream, &walk)) {
		if (walk_is_at(&walk, "traceEvents")) {
			read_events(document);
		} else if (walk_is_at(&walk, "rocprofiler-sdk-tool")) {
			document->is_trace = true;
			rocprof_read(document->trace, stream);
		} else if (walk_is_at(&walk, "baseTimeNanoseconds")) {
			read_base_time(stream, rank);
		} else if (walk_is_at(&walk, "distributedInfo")) {
			read_distributed_info(stream, rank);
		} else if (walk_is_at(&walk, "host_name")) {
			rank->host = stream_string(stream, &document->trace->strings);
		} else {
			stream_skip(stream);
		}
	}
}

static void read_document(struct document *document)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct stream *stream = &document->stream;
	const struct chrome *chrome = &document->chrome;
	int first;

	if (starts_with(stream->json.start, byte_order_mark))
		stream->at = strlen(byte_order_mark);
	first = stream_peek(stream);
	if (first == '[')
		read_events(document);
	else if (first == '{')
		read_object(document);
	else
		stream_fail(stream, stream_offset(stream),
			    first == EOF ? "the file is empty" : why_not_json(stream));

	if (first == '[')
		document->is_other_json = chrome->events == chrome->events_without_phase;
	if (stream_peek(stream) != EOF) {
		document->is_other_json |= !document->is_trace;
		stream_fail(stream, stream_offset(stream), "more text follows the end of the JSON");
	}
}

static int judge(struct document *document, struct text *error)
{
	struct stream *stream = &document->stream;
	const struct chrome *chrome = &document->chrome;
	uint64_t end = stream->offset + stream->window.length;
	bool cut_off = stream->state == STREAM_CUT_OFF || input_is_cut_off(stream->input);

	if (input_error(stream->input)) {
		text_printf(error, "byte %" PRIu64 ": %s", end, input_error(stream->input));
	} else if (stream->state == STREAM_FAILED) {
		text_printf(error, "byte %" PRIu64 ": %s", stream->error_offset, stream->error);
		return document->is_other_json ? -ENOMSG : -EINVAL;
	} else if (cut_off && !chrome->events &&
		   document->trace->slices.count == trace_last_rank(document->trace)->first_slice) {
		text_printf(error, "byte %" PRIu64 ": the file is cut off before its first event",
			    end);
	} else if (!document->is_trace) {
		text_append(error, "byte 0: not a trace: the JSON has no \"traceEvents\" or "
				   "\"rocprofiler-sdk-tool\"");
		return -ENOMSG;
	} else if (chrome->events && chrome->events == chrome->events_without_phase) {
		text_printf(error, "byte %" PRIu64 ": not a trace: no event has a known \"ph\"",
			    stream->repairs[DROP_PHASE].first_offset);
		return -ENOMSG;
	} else {
		if (cut_off)
			repair_note(stream->repairs, REPAIR_CUT_OFF, end);
		return 0;
	}
	return -EINVAL;
}

int reader_read(struct trace *trace, int fd, const char *name, const struct reader_tuning *tuning,
		struct text *error)
{
	struct rank *rank = trace_begin_rank(trace, name);
	struct document document = {
		.trace = trace,
		.stream = {
			.input = input_open(fd, name),
			.marker = tuning->marker ?: marker_choose(),
			.piece_bytes = tuning->piece_bytes ?: PIECE_BYTES,
			.threads = tuning->threads ?: parallel_threads(),
			.repairs = rank->repairs,
		},
	};
	int ret;

	if (input_opens_with(document.stream.input, FILE_MAGIC)) {
		ret = recording_read(trace, document.stream.input, error);
		input_close(document.stream.input);
		return ret;
	}
	chrome_begin(&document.chrome, trace);
	stream_open(&document.stream);
	read_document(&document);
	ret = judge(&document, error);
	stream_close(&document.stream);
	input_close(document.stream.input);

	if (ret == 0)
		chrome_end(&document.chrome);
	else if (ret == -ENOMSG)
		trace->ranks.count--;
	chrome_free(&document.chrome);
	return ret;
}
