/* SPDX-License-Identifier: MIT */
/* A JSON file of any size, read through a window that grows only to fit one value. */
#ifndef ATRACE_FORMATS_STREAM_H
#define ATRACE_FORMATS_STREAM_H

#include "atrace/formats/input.h"
#include "atrace/formats/json.h"
#include "atrace/model/trace.h"

#define STREAM_MAX_VALUE_BYTES (256 << 20)

enum stream_state {
	STREAM_OK,
	STREAM_CUT_OFF, /* the file ended where more was due */
	STREAM_FAILED,
};

struct stream {
	struct input *input;
	const struct marker *marker;
	size_t piece_bytes; /* how much is read at a time */
	unsigned int threads;
	struct repair *repairs;
	struct json_buffer window;
	struct json json;
	uint64_t offset; /* of the window in the file */
	size_t at; /* the first unread byte of the window */
	enum stream_state state;
	uint64_t error_offset;
	const char *error;
};

/* Set the first five fields before this. Once the state is not STREAM_OK, nothing more is read. */
void stream_open(struct stream *stream);
void stream_close(struct stream *stream);

static inline uint64_t stream_offset(const struct stream *stream)
{
	return stream->offset + stream->at;
}

static inline size_t stream_unread(const struct stream *stream)
{
	return stream->window.length - stream->at;
}

void stream_fail(struct stream *stream, uint64_t offset, const char *error);

/* Adds text that the caller took from the input itself. stream_refresh() must follow. */
void stream_append(struct stream *stream, const char *bytes, size_t count);
void stream_refresh(struct stream *stream, bool is_last);

/* Fails the stream if the value that is still unread is past the limit. */
void stream_check_size(struct stream *stream);

/* Fails the stream if @trace has outgrown the model. */
void stream_check_trace(struct stream *stream, const struct trace *trace);

/* Skips white space, and returns the next byte without taking it, or EOF. */
int stream_peek(struct stream *stream);

/* Runs @parse, which may be called many times, on the next value. Returns whether it succeeded. */
bool stream_parse(struct stream *stream, json_parser *parse, void *context);
void stream_skip(struct stream *stream);
/* JSON_NO_NUMBER for any other value. */
int64_t stream_integer(struct stream *stream);
uint32_t stream_string(struct stream *stream, struct strings *strings);

/* Walks an object or array too large to hold. Start from zeros, and read each value once. */
struct stream_walk {
	bool started;
	char key[64]; /* "" if it is longer */
};

/* Each returns whether a value is next. A value of another type is skipped. */
bool stream_member(struct stream *stream, struct stream_walk *walk);
bool stream_element(struct stream *stream, struct stream_walk *walk);

/* stream_member(), skipping all but @key. */
bool stream_find(struct stream *stream, struct stream_walk *walk, const char *key);

static inline bool walk_is_at(const struct stream_walk *walk, const char *key)
{
	return strcmp(walk->key, key) == 0;
}

#endif
