// SPDX-License-Identifier: MIT
/*
 * Threads take the file's pieces in turn. Each guesses where the first event in its piece starts
 * and parses from there, with no lock held. Pieces then commit in order: the seam between the last
 * commit and the guess is parsed, and only if it ends exactly there is the guess, and the work done
 * on it, good. Otherwise the piece is parsed again. So the result never depends on a guess.
 */
#include <pthread.h>

#include "atrace/formats/chrome.h"
#include "atrace/model/parallel.h"

/* A parser, and the trace's ids for the strings in its own table. */
struct lane {
	struct chrome_parser parser;
	VECTOR(uint32_t) ids;
};

struct piece {
	struct json_buffer buffer;
	struct lane lane;
	uint64_t number;
	bool is_last;
	size_t guess, parsed; /* the lane holds the events between these */
};

struct reader {
	struct chrome *chrome;
	struct stream *stream;

	pthread_mutex_t input_lock;
	uint64_t pieces_read;
	bool input_ended;
	_Atomic bool done; /* with the array, or with a stream that failed */

	/* All below, the stream and the import belong to the piece whose turn it is. */
	pthread_mutex_t turn_lock;
	pthread_cond_t turn_changed;
	uint64_t turn;
	struct lane seam;
	size_t retry_length; /* an unfinished event is not parsed again before it is this long */
};

static void lane_free(struct lane *lane)
{
	chrome_parser_free(&lane->parser);
	free(lane->ids.at);
}

static uint32_t import_detail(struct trace *trace, const char *details, uint32_t offset)
{
	return offset ? strings_intern(&trace->details, details + offset) : 0;
}

static void import_lane(struct reader *reader, struct lane *lane, uint64_t offset)
{
	struct chrome_parser *parser = &lane->parser;
	struct trace *trace = reader->chrome->trace;
	const char *details = whole_text(&parser->details);

	while (lane->ids.count < strings_count(&parser->strings)) {
		uint32_t id = lane->ids.count ? NONE : 0;

		*vector_add(&lane->ids) = id;
	}
	vector_for_each(event, &parser->events) {
		for (int i = 0; i < TEXT_COUNT; i++) {
			uint32_t *id = &lane->ids.at[event->text[i]];

			if (*id == NONE)
				*id = strings_intern(&trace->strings,
						     strings_get(&parser->strings, event->text[i]));
			event->text[i] = *id;
		}
		event->args = import_detail(trace, details, event->args);
		event->shape = import_detail(trace, details, event->shape);
		chrome_import(reader->chrome, event, offset + event->offset);
	}
	stream_check_trace(reader->stream, trace);
}

/* Imports the events that are whole in the stream's window. */
static enum chrome_stop read_window(struct reader *reader, bool is_last)
{
	struct stream *stream = reader->stream;
	struct json *json = &stream->json;
	enum chrome_stop stop;
	const char *p;

	stream_refresh(stream, is_last);
	p = json->start + stream->at;
	stop = chrome_parse_events(&reader->seam.parser, json, &p);
	import_lane(reader, &reader->seam, stream->offset);
	stream->at = p - json->start + (stop == STOP_AT_BRACKET);
	reader->retry_length = 2 * stream_unread(stream);

	if (stop == STOP_AT_ERROR)
		stream_fail(stream, stream->offset + (json->error_at - json->start), json->error);
	if (stop == STOP_IN_EVENT && is_last)
		repair_note(stream->repairs, DROP_CUT_OFF, stream_offset(stream));
	if (stop == STOP_IN_EVENT)
		stream_check_size(stream);
	if (stop != STOP_AT_BRACKET && is_last && stream->state == STREAM_OK)
		stream->state = STREAM_CUT_OFF;
	if (stop == STOP_AT_BRACKET || stream->state != STREAM_OK)
		reader->done = true;
	return stop;
}

static bool is_worth_reading(const struct reader *reader)
{
	size_t unread = stream_unread(reader->stream);

	return unread >= reader->retry_length || unread >= STREAM_MAX_VALUE_BYTES;
}

static void commit(struct reader *reader, struct piece *piece)
{
	struct stream *stream = reader->stream;
	size_t taken = 0;
	bool accepted = false;

	if (!reader->done && piece->parsed > piece->guess) {
		stream_append(stream, piece->buffer.data, piece->guess);
		taken = piece->guess;
		accepted = (stream_unread(stream) < 4 * stream->piece_bytes ||
			    is_worth_reading(reader)) &&
			   read_window(reader, false) == STOP_BETWEEN_EVENTS;
	}
	if (accepted) {
		import_lane(reader, &piece->lane, stream_offset(stream) - piece->guess);
		stream->offset += piece->parsed - piece->guess;
		taken = piece->parsed;
	}
	stream_append(stream, piece->buffer.data + taken, piece->buffer.length - taken);
	if (!reader->done && (piece->is_last || (!accepted && is_worth_reading(reader))))
		read_window(reader, piece->is_last);
	if (stream->state != STREAM_OK)
		reader->done = true;
}

/* The first '{' after "},", at or after @p. */
static const char *guess_event(const struct json *json, const char *p)
{
	while ((p = memchr(p, '}', json->end - p))) {
		p = json_space(p + 1);
		if (*p == ',' && *(p = json_space(p + 1)) == '{')
			return p;
	}
	return NULL;
}

static void parse_piece(struct piece *piece, const struct marker *marker)
{
	const char *p;
	struct json json;

	json_open(&json, &piece->buffer, marker);
	piece->guess = piece->parsed = 0;
	/* An array of objects in an event's args looks the same, but ends early. */
	for (p = json.start; (p = guess_event(&json, p));) {
		const char *guess = p;
		enum chrome_stop stop = chrome_parse_events(&piece->lane.parser, &json, &p);

		piece->guess = guess - json.start;
		piece->parsed = p - json.start;
		if (stop != STOP_AT_BRACKET || p - guess > json.end - p)
			break;
	}
}

static bool take_piece(struct reader *reader, struct piece *piece)
{
	size_t size = reader->stream->piece_bytes;
	bool taken;

	pthread_mutex_lock(&reader->input_lock);
	taken = !reader->input_ended && !reader->done;
	if (taken) {
		piece->buffer.length = 0;
		piece->buffer.length = input_read(reader->stream->input,
						  json_buffer_reserve(&piece->buffer, size), size);
		piece->number = reader->pieces_read++;
		piece->is_last = reader->input_ended = piece->buffer.length < size;
	}
	pthread_mutex_unlock(&reader->input_lock);
	return taken;
}

static void read_pieces(void *context, size_t thread)
{
	struct reader *reader = context;
	struct piece piece = { .lane.parser.keep = reader->chrome->trace->keep };

	(void)thread;
	while (take_piece(reader, &piece)) {
		parse_piece(&piece, reader->stream->marker);

		pthread_mutex_lock(&reader->turn_lock);
		while (reader->turn != piece.number)
			pthread_cond_wait(&reader->turn_changed, &reader->turn_lock);
		commit(reader, &piece);
		reader->turn++;
		pthread_mutex_unlock(&reader->turn_lock);
		pthread_cond_broadcast(&reader->turn_changed);
	}
	json_buffer_free(&piece.buffer);
	lane_free(&piece.lane);
}

void chrome_read_events(struct chrome *chrome, struct stream *stream)
{
	struct reader reader = {
		.chrome = chrome,
		.stream = stream,
		.input_lock = PTHREAD_MUTEX_INITIALIZER,
		.input_ended = stream->json.is_last,
		.turn_lock = PTHREAD_MUTEX_INITIALIZER,
		.turn_changed = PTHREAD_COND_INITIALIZER,
		.seam.parser.keep = chrome->trace->keep,
	};

	stream->at++;
	read_window(&reader, reader.input_ended);
	if (!reader.done)
		parallel_for(stream->threads, read_pieces, &reader);
	stream_refresh(stream, reader.input_ended);
	lane_free(&reader.seam);
}
