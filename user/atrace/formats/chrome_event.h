/* SPDX-License-Identifier: MIT */
/* Turns Chrome Trace Event text into records. It touches nothing shared, so threads may run it. */
#ifndef ATRACE_FORMATS_CHROME_EVENT_H
#define ATRACE_FORMATS_CHROME_EVENT_H

#include "atrace/formats/json.h"

/* An event's strings, as ids in its parser's own table. 0 if absent. */
enum chrome_text {
	TEXT_NAME,
	TEXT_CATEGORY,
	TEXT_PID,
	TEXT_TID,
	TEXT_TYPE, /* args.op_name, args.kind or args.hlo_op */
	TEXT_VALUE, /* args.name, args.labels, args.parent_name, args.step_num or a counter's series */
	TEXT_COUNT,
};

enum chrome_flag {
	EVENT_GLOBAL_ID = 1 << 0,
	EVENT_BINDS_ENCLOSING = 1 << 1,
	EVENT_HLO_OP = 1 << 2,
	EVENT_STEP = 1 << 3,
};

/* Numbers that the event lacks are JSON_NO_NUMBER. */
struct chrome_event {
	int64_t time, duration;
	int64_t correlation, stream;
	int64_t waits_on_stream, waits_on_correlation;
	union {
		uint64_t id; /* a hash of its text */
		double value; /* of a counter */
	};
	uint32_t text[TEXT_COUNT];
	uint32_t args, shape; /* offsets in the parser's details; 0 if absent */
	uint32_t external_id; /* its low half; 0 if absent */
	uint32_t offset; /* in the piece */
	uint16_t repairs;
	uint8_t flags;
	char phase; /* 0 if the record only carries repairs, '?' if unknown */
	char scope;
};

struct short_string {
	uint64_t low, high;
	uint32_t id;
};

/* One filled with zeros, but for @keep, is ready. */
struct chrome_parser {
	unsigned int keep;
	struct strings strings;
	struct short_string short_strings[256];
	VECTOR(struct chrome_event) events;
	struct text details;
};

enum chrome_stop {
	STOP_BETWEEN_EVENTS, /* the text ended after a comma */
	STOP_IN_EVENT,
	STOP_AT_BRACKET,
	STOP_AT_ERROR, /* see the json */
};

/* Replaces the parser's records with the events from *@p on, and moves *@p past them. */
enum chrome_stop chrome_parse_events(struct chrome_parser *parser, struct json *json,
				     const char **p);

void chrome_parser_free(struct chrome_parser *parser);

#endif
