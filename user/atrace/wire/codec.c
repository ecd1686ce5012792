// SPDX-License-Identifier: MIT
#include "atrace/wire/codec.h"

#include <string.h>

/* A full record has a mask of these, and then a signed number for each bit of it. */
enum field {
	FIELD_VALUE,
	FIELD_END,
	FIELD_SPAN, /* the end less the time, where that is shorter */
	FIELD_CORRELATION,
	FIELD_TRACK,
	FIELD_CLOCK,
	FIELD_ARG_COUNT,
	FIELD_LASTING,
	FIELDS,
};

uint8_t *put_string(uint8_t *out, const char *string, size_t most)
{
	size_t length = strnlen(string, most);

	while (length && (string[length] & 0xc0) == 0x80)
		length--;
	memcpy(out, string, length);
	out[length] = '\0';
	return out + length + 1;
}

static void give_up(struct cursor *in)
{
	in->failed = true;
	in->at = in->end;
}

uint64_t get_varint(struct cursor *in)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64 && in->at < in->end; shift += 7) {
		uint8_t byte = *in->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	give_up(in);
	return 0;
}

int64_t get_signed(struct cursor *in)
{
	uint64_t value = get_varint(in);

	return value >> 1 ^ -(value & 1);
}

const char *get_string(struct cursor *in)
{
	const uint8_t *start = in->at, *nul = memchr(start, '\0', in->end - start);

	if (!nul) {
		give_up(in);
		return "";
	}
	in->at = nul + 1;
	return (const char *)start;
}

uint8_t *encode_thread(struct codec *codec, uint8_t *out, uint32_t pid, uint32_t tid)
{
	if (pid == codec->pid && tid == codec->tid)
		return out;
	codec->pid = pid;
	codec->tid = tid;
	return put_varint(put_varint(out, (uint64_t)pid << FORM_BITS | FORM_THREAD), tid);
}

static uint8_t *encode_arg(uint8_t *out, const struct event_arg *arg)
{
	out = put_varint(out, (uint64_t)arg->key << 1 | !!arg->text);
	return arg->text ? put_string(out, arg->text, EVENT_MAX_TEXT) :
			   put_signed(out, arg->number);
}

uint8_t *encode_event(struct codec *codec, uint8_t *out, const struct event *event)
{
	bool spans = event->time > 0 && event->end > event->time;
	const int64_t fields[FIELDS] = {
		[FIELD_VALUE] = event->value,
		[FIELD_END] = spans ? 0 : event->end,
		[FIELD_SPAN] = spans ? event->end - event->time : 0,
		[FIELD_CORRELATION] = event->correlation,
		[FIELD_TRACK] = event->track,
		[FIELD_CLOCK] = event->clock,
		[FIELD_ARG_COUNT] =
			event->arg_count < EVENT_MAX_ARGS ? event->arg_count : EVENT_MAX_ARGS,
		[FIELD_LASTING] = event->lasting,
	};
	unsigned int mask = 0;

	for (int i = 0; i < FIELDS; i++)
		mask |= !!fields[i] << i;
	out = encode_thread(codec, out, event->pid, event->tid);
	out = encode_short(codec, out, FORM_FULL, event->label, event->time, 0);
	out = put_varint(put_varint(out, event->type), mask);
	for (; mask; mask &= mask - 1)
		out = put_signed(out, fields[__builtin_ctz(mask)]);
	for (int i = 0; i < fields[FIELD_ARG_COUNT]; i++)
		out = encode_arg(out, &event->args[i]);
	return out;
}

static void decode_full(struct cursor *in, struct event *event, struct event_arg *args)
{
	int64_t fields[FIELDS + 1] = { 0 };

	event->type = get_varint(in);
	for (uint64_t mask = get_varint(in); mask; mask &= mask - 1) {
		int field = __builtin_ctzll(mask);

		fields[field < FIELDS ? field : FIELDS] = get_signed(in);
	}
	event->value = fields[FIELD_VALUE];
	event->end = fields[FIELD_END];
	if (fields[FIELD_SPAN])
		event->end = (uint64_t)event->time + fields[FIELD_SPAN];
	event->correlation = fields[FIELD_CORRELATION];
	event->track = fields[FIELD_TRACK];
	event->clock = fields[FIELD_CLOCK];
	event->lasting = fields[FIELD_LASTING];
	if ((uint64_t)fields[FIELD_ARG_COUNT] > EVENT_MAX_ARGS) {
		give_up(in);
		return;
	}
	event->arg_count = fields[FIELD_ARG_COUNT];
	event->args = args;
	for (uint32_t i = 0; i < event->arg_count; i++) {
		uint64_t key = get_varint(in);

		args[i] = (struct event_arg){ .key = key >> 1 };
		if (key & 1)
			args[i].text = get_string(in);
		else
			args[i].number = get_signed(in);
	}
}

bool decode_event(struct codec *codec, struct cursor *in, struct event *event,
		  struct event_arg args[EVENT_MAX_ARGS])
{
	while (in->at < in->end) {
		uint64_t head = get_varint(in);
		unsigned int form = head & ((1 << FORM_BITS) - 1);

		if (form == FORM_THREAD) {
			codec->pid = head >> FORM_BITS;
			codec->tid = get_varint(in);
			continue;
		}
		codec->time += get_signed(in);
		*event = (struct event){
			.label = head >> FORM_BITS,
			.pid = codec->pid,
			.tid = codec->tid,
			.time = codec->time,
		};
		if (form == FORM_FULL) {
			decode_full(in, event, args);
		} else if (form <= FORM_END) {
			event->type = form == FORM_BEGIN ? EVENT_BEGIN : EVENT_END;
		} else if (form <= FORM_EXIT) {
			event->type = form == FORM_ENTER ? EVENT_ENTER : EVENT_EXIT;
			event->value = codec->stack += get_signed(in);
		} else {
			give_up(in);
		}
		return !in->failed;
	}
	return false;
}
