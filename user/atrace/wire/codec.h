/* SPDX-License-Identifier: MIT */
/* Events as the bytes of a CHUNK_EVENTS. */
#ifndef ATRACE_WIRE_CODEC_H
#define ATRACE_WIRE_CODEC_H

#include "atrace/wire/event.h"

#define VARINT_MAX_BYTES 10
#define EVENT_MAX_BYTES (12 * VARINT_MAX_BYTES + EVENT_MAX_ARGS * (EVENT_MAX_TEXT + 8))

/* A record opens with a number: its form in the low bits, and above them a label. */
enum record_form {
	FORM_FULL,
	FORM_BEGIN,
	FORM_END,
	FORM_ENTER,
	FORM_EXIT,
	FORM_THREAD,
};

#define FORM_BITS 3

/* What records are relative to. Each chunk starts with zeros. */
struct codec {
	uint32_t pid, tid;
	uint64_t time;
	uint32_t stack;
};

/* Once @failed, every read gives 0 or "". */
struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	return out;
}

static inline uint8_t *put_signed(uint8_t *out, int64_t value)
{
	return put_varint(out, (uint64_t)value << 1 ^ -(uint64_t)(value < 0));
}

/* With a NUL, and cut between characters if longer than @most. */
uint8_t *put_string(uint8_t *out, const char *string, size_t most);

uint64_t get_varint(struct cursor *in);
int64_t get_signed(struct cursor *in);
const char *get_string(struct cursor *in);

/* Each returns where its bytes end. */
uint8_t *encode_thread(struct codec *codec, uint8_t *out, uint32_t pid, uint32_t tid);
uint8_t *encode_event(struct codec *codec, uint8_t *out, const struct event *event);

/* A record of a form from FORM_BEGIN to FORM_EXIT, for the thread last encoded. */
static inline uint8_t *encode_short(struct codec *codec, uint8_t *out, enum record_form form,
				    uint32_t label, uint64_t time, uint32_t stack)
{
	out = put_varint(out, (uint64_t)label << FORM_BITS | form);
	out = put_signed(out, time - codec->time);
	codec->time = time;
	if (form >= FORM_ENTER) {
		out = put_signed(out, (int32_t)(stack - codec->stack));
		codec->stack = stack;
	}
	return out;
}

/* Returns false at the end, or with in->failed. Texts point into the input. */
bool decode_event(struct codec *codec, struct cursor *in, struct event *event,
		  struct event_arg args[EVENT_MAX_ARGS]);

#endif
