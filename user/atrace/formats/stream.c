// SPDX-License-Identifier: MIT
#include "atrace/formats/stream.h"

#include <stdio.h>
#include <sys/param.h>

#include "atrace/model/build.h"

static void discard_read(struct stream *stream)
{
	struct json_buffer *window = &stream->window;

	if (!stream->at)
		return;
	window->length -= stream->at;
	memmove(window->data, window->data + stream->at, window->length);
	stream->offset += stream->at;
	stream->at = 0;
}

void stream_append(struct stream *stream, const char *bytes, size_t count)
{
	discard_read(stream);
	memcpy(json_buffer_reserve(&stream->window, count), bytes, count);
	stream->window.length += count;
}

void stream_refresh(struct stream *stream, bool is_last)
{
	json_open(&stream->json, &stream->window, stream->marker);
	stream->json.is_last = is_last;
}

/* Doubles what is unread, so that parsing a long value again and again stays linear. */
static void read_more(struct stream *stream)
{
	size_t wanted = MAX(stream->piece_bytes, stream_unread(stream)), count;

	discard_read(stream);
	count = input_read(stream->input, json_buffer_reserve(&stream->window, wanted), wanted);
	stream->window.length += count;
	stream_refresh(stream, count < wanted);
}

void stream_open(struct stream *stream)
{
	do
		read_more(stream);
	while (stream->window.length < MARK_BLOCK && !stream->json.is_last);
}

void stream_close(struct stream *stream)
{
	json_buffer_free(&stream->window);
}

void stream_fail(struct stream *stream, uint64_t offset, const char *error)
{
	if (stream->state == STREAM_FAILED)
		return;
	stream->state = STREAM_FAILED;
	stream->error_offset = offset;
	stream->error = error;
}

void stream_check_size(struct stream *stream)
{
	if (stream_unread(stream) >= STREAM_MAX_VALUE_BYTES)
		stream_fail(stream, stream_offset(stream),
			    "one event or value is larger than 256 MiB, which is the limit");
}

void stream_check_trace(struct stream *stream, const struct trace *trace)
{
	if (strings_count(&trace->strings) > MAX_STRINGS)
		stream_fail(stream, stream_offset(stream),
			    "more than 16 million different names, which is the limit");
	if (trace->slices.count > MAX_SLICES)
		stream_fail(stream, stream_offset(stream),
			    "more than 4 billion slices, which is the limit");
}

int stream_peek(struct stream *stream)
{
	while (stream->state == STREAM_OK) {
		stream->at = json_space(stream->json.start + stream->at) - stream->json.start;
		if (stream_unread(stream))
			return (unsigned char)stream->json.start[stream->at];
		if (stream->json.is_last)
			break;
		read_more(stream);
	}
	return EOF;
}

bool stream_parse(struct stream *stream, json_parser *parse, void *context)
{
	struct json *json = &stream->json;

	stream_peek(stream);
	while (stream->state == STREAM_OK) {
		const char *end = json_parse(json, json->start + stream->at, parse, context);

		if (end) {
			repair_note_all(stream->repairs, json->repairs, stream_offset(stream));
			stream->at = end - json->start;
			return true;
		}
		if (!json_ran_out(json)) {
			stream_fail(stream, stream->offset + (json->error_at - json->start),
				    json->error);
		} else if (json->is_last) {
			stream->state = STREAM_CUT_OFF;
		} else {
			stream_check_size(stream);
			if (stream->state == STREAM_OK)
				read_more(stream);
		}
	}
	return false;
}

/* Only what follows a value shows that it is whole, and that no quote ended it early. */
static const char *followed(struct json *json, const char *end)
{
	if (!end)
		return NULL;
	end = json_space(end);
	if (*end == ',' || *end == '}' || *end == ']')
		return end;
	return json_fail(json, end, "expected ',' or a closing bracket");
}

static const char *parse_any(struct json *json, const char *p, void *unused)
{
	(void)unused;
	return followed(json, json_skip(json, p));
}

static const char *parse_integer(struct json *json, const char *p, void *value)
{
	return followed(json, json_fixed(json, p, 0, value));
}

static const char *parse_text(struct json *json, const char *p, void *span)
{
	return followed(json, json_text(json, p, span));
}

static const char *parse_key(struct json *json, const char *p, void *span)
{
	return json_key(json, p, span);
}

/* The outer levels are walked, as what we do not read can be most of a file. */
static void skip(struct stream *stream, int levels)
{
	struct stream_walk walk = { 0 };
	int next = stream_peek(stream);

	if (!levels || (next != '{' && next != '[')) {
		stream_parse(stream, parse_any, NULL);
		return;
	}
	while (next == '{' ? stream_member(stream, &walk) : stream_element(stream, &walk))
		skip(stream, levels - 1);
}

void stream_skip(struct stream *stream)
{
	skip(stream, 2);
}

int64_t stream_integer(struct stream *stream)
{
	int64_t value;

	return stream_parse(stream, parse_integer, &value) ? value : JSON_NO_NUMBER;
}

uint32_t stream_string(struct stream *stream, struct strings *strings)
{
	struct json_span span;

	return stream_parse(stream, parse_text, &span) ? json_intern(&span, strings) : 0;
}

static bool step(struct stream *stream, struct stream_walk *walk, char open, char close)
{
	int next = stream_peek(stream);

	if (!walk->started && next != open) {
		stream_skip(stream);
		return false;
	}
	if (!walk->started || next == ',') {
		stream->at++;
		next = stream_peek(stream);
	} else if (next != close && next != EOF) {
		stream_fail(stream, stream_offset(stream),
			    close == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
		return false;
	}
	walk->started = true;
	if (next == EOF && stream->state == STREAM_OK)
		stream->state = STREAM_CUT_OFF;
	stream->at += next == close;
	return next != close && next != EOF;
}

bool stream_element(struct stream *stream, struct stream_walk *walk)
{
	return step(stream, walk, '[', ']');
}

bool stream_member(struct stream *stream, struct stream_walk *walk)
{
	struct json_span key;

	if (!step(stream, walk, '{', '}') || !stream_parse(stream, parse_key, &key))
		return false;
	memset(walk->key, 0, sizeof(walk->key));
	if (key.length < sizeof(walk->key))
		memcpy(walk->key, key.data, key.length);
	return true;
}

bool stream_find(struct stream *stream, struct stream_walk *walk, const char *key)
{
	while (stream_member(stream, walk)) {
		if (walk_is_at(walk, key))
			return true;
		stream_skip(stream);
	}
	return false;
}
