// SPDX-License-Identifier: MIT
#include "atrace/formats/chrome_event.h"

#include <math.h>

#include "atrace/model/trace.h"

#define MICROSECOND_DIGITS 3

/* An event as read, before anything is interned: many are not kept. */
struct draft {
	struct chrome_event event;
	struct json_span text[TEXT_COUNT];
	struct json_span id;
	const char *args, *shape;
	bool has_members;
};

json_inline const char *read_letter(struct json *json, const char *p, char *letter)
{
	struct json_span span;

	if (p[0] == '"' && p[1] >= 'A' && p[1] != '\\' && p[1] <= 'z' && p[2] == '"') {
		*letter = p[1];
		return p + 3;
	}
	p = json_text(json, p, &span);
	*letter = p && span.length == 1 && span.data[0] ? span.data[0] : '?';
	return p;
}

json_inline const char *read_arg(struct json *json, const char *p, const struct json_span *key,
				 struct draft *draft)
{
	struct chrome_event *event = &draft->event;

	switch (key->data[0]) {
	case 'c':
		if (json_is(key, "correlation") || json_is(key, "correlation_id"))
			return json_fixed(json, p, 0, &event->correlation);
		break;
	case 'E':
	case 'e':
		if (json_is(key, "External id") || json_is(key, "external id")) {
			int64_t id = 0;

			p = json_fixed(json, p, 0, &id);
			event->external_id = id;
			return p;
		}
		break;
	case 's':
		if (json_is(key, "stream"))
			return json_fixed(json, p, 0, &event->stream);
		if (json_is(key, "step_num")) {
			event->flags |= EVENT_STEP;
			return json_text(json, p, &draft->text[TEXT_VALUE]);
		}
		break;
	case 'w':
		if (json_is(key, "wait_on_stream"))
			return json_fixed(json, p, 0, &event->waits_on_stream);
		if (json_is(key, "wait_on_cuda_event_record_corr_id"))
			return json_fixed(json, p, 0, &event->waits_on_correlation);
		break;
	case 'h':
	case 'k':
	case 'o':
		if (json_is(key, "hlo_op"))
			event->flags |= EVENT_HLO_OP;
		if (json_is(key, "hlo_op") || json_is(key, "kind") || json_is(key, "op_name"))
			return json_text(json, p, &draft->text[TEXT_TYPE]);
		break;
	case 'l':
	case 'n':
	case 'p':
		if (json_is(key, "labels") || json_is(key, "name") || json_is(key, "parent_name"))
			return json_text(json, p, &draft->text[TEXT_VALUE]);
		break;
	case 'I':
	case 'i':
		if (json_is(key, "Input Dims") || json_is(key, "Input dims") ||
		    json_is(key, "input_type_shape"))
			draft->shape = p;
		break;
	}
	return json_skip(json, p);
}

json_inline const char *read_args(struct json *json, const char *p, struct draft *draft)
{
	struct json_span key;

	if (*p != '{')
		return json_skip(json, p);
	draft->args = p;
	json_for_each_member(json, p, &key)
		p = read_arg(json, p, &key, draft);
	return p ? p + 1 : NULL;
}

static const char *read_id2(struct json *json, const char *p, struct draft *draft)
{
	struct json_span key;

	if (*p != '{')
		return json_skip(json, p);
	json_for_each_member(json, p, &key) {
		draft->event.flags |= json_is(&key, "global") ? EVENT_GLOBAL_ID : 0;
		p = json_text(json, p, &draft->id);
	}
	return p ? p + 1 : NULL;
}

/* Moves *@p to the value if it is at this key, spelled in the usual way. */
#define take_key(p, key) take_text(p, "\"" key "\":", sizeof(key) + 2)

json_inline bool take_text(const char **p, const char *text, size_t length)
{
	if (memcmp(*p, text, length))
		return false;
	*p = json_pass(*p + length - 1, ':');
	return true;
}

enum member {
	MEMBER_PHASE,
	MEMBER_TIME,
	MEMBER_DURATION,
	MEMBER_PID,
	MEMBER_TID,
	MEMBER_CATEGORY,
	MEMBER_NAME,
	MEMBER_ARGS,
	MEMBER_ID,
	MEMBER_ID2,
	MEMBER_SCOPE,
	MEMBER_BINDING,
	MEMBER_OTHER,
};

static enum member member_named(const struct json_span *key)
{
	static const char names[MEMBER_OTHER][5] = { "ph",   "ts",   "dur", "pid", "tid", "cat",
						     "name", "args", "id",  "id2", "s",	  "bp" };
	char name[sizeof(names[0])] = "";
	enum member member = 0;

	if (key->length >= sizeof(name))
		return MEMBER_OTHER;
	for (uint32_t i = 0; i < key->length; i++)
		name[i] = key->data[i];
	while (member < MEMBER_OTHER && memcmp(name, names[member], sizeof(name)))
		member++;
	return member;
}

/* Moves *@p from a key to its value, or to NULL. */
json_inline enum member read_key(struct json *json, const char **p)
{
	struct json_span key;

	if (take_key(p, "ph"))
		return MEMBER_PHASE;
	if (take_key(p, "ts"))
		return MEMBER_TIME;
	if (take_key(p, "pid"))
		return MEMBER_PID;
	if (take_key(p, "tid"))
		return MEMBER_TID;
	if (take_key(p, "cat"))
		return MEMBER_CATEGORY;
	if (take_key(p, "name"))
		return MEMBER_NAME;
	if (take_key(p, "dur"))
		return MEMBER_DURATION;
	if (take_key(p, "args"))
		return MEMBER_ARGS;
	if (take_key(p, "id"))
		return MEMBER_ID;
	if (take_key(p, "bp"))
		return MEMBER_BINDING;
	*p = json_key(json, *p, &key);
	return *p ? member_named(&key) : MEMBER_OTHER;
}

json_inline const char *read_member(struct json *json, const char *p, struct draft *draft)
{
	struct chrome_event *event = &draft->event;

	switch (read_key(json, &p)) {
	case MEMBER_PHASE:
		return read_letter(json, p, &event->phase);
	case MEMBER_TIME:
		return json_fixed(json, p, MICROSECOND_DIGITS, &event->time);
	case MEMBER_DURATION:
		return json_fixed(json, p, MICROSECOND_DIGITS, &event->duration);
	case MEMBER_PID:
		return json_text(json, p, &draft->text[TEXT_PID]);
	case MEMBER_TID:
		return json_text(json, p, &draft->text[TEXT_TID]);
	case MEMBER_CATEGORY:
		return json_text(json, p, &draft->text[TEXT_CATEGORY]);
	case MEMBER_NAME:
		if (json->mode == JSON_RAW_NAME && *p == '"')
			return json_raw_name(json, p, &draft->text[TEXT_NAME]);
		return json_text(json, p, &draft->text[TEXT_NAME]);
	case MEMBER_ARGS:
		return read_args(json, p, draft);
	case MEMBER_ID:
		event->flags |= EVENT_GLOBAL_ID;
		return json_text(json, p, &draft->id);
	case MEMBER_ID2:
		return read_id2(json, p, draft);
	case MEMBER_SCOPE:
		return read_letter(json, p, &event->scope);
	case MEMBER_BINDING:
		event->flags |= *p == '"' && p[1] == 'e' ? EVENT_BINDS_ENCLOSING : 0;
		return json_skip(json, p);
	default:
		return p ? json_skip(json, p) : NULL;
	}
}

/* Takes the comma after the event too: only that shows that no stray quote closed it early. */
static const char *read_event(struct json *json, const char *p, void *context)
{
	static const struct draft blank = {
		.event = { .time = JSON_NO_NUMBER,
			   .duration = JSON_NO_NUMBER,
			   .correlation = JSON_NO_NUMBER,
			   .stream = JSON_NO_NUMBER,
			   .waits_on_stream = JSON_NO_NUMBER,
			   .waits_on_correlation = JSON_NO_NUMBER },
	};
	struct draft *draft = context;

	memcpy(draft, &blank, sizeof(blank));
	if (*p != '{')
		return json_fail(json, p, "expected an event, which opens with '{'");
	p = json_space(p + 1);
	draft->has_members = *p != '}';
	while (p && *p != '}')
		p = json_next(json, read_member(json, p, draft), '}');
	if (p && json->is_last && json_space(p + 1) == json->end)
		return json->end;
	return json_next(json, p ? p + 1 : NULL, ']');
}

/* Kineto's flows only repeat what correlation ids say, or join forward to backward. */
static bool is_kineto_flow(const struct json_span *category)
{
	return json_is(category, "ac2g") || json_is(category, "fwdbwd") ||
	       json_is(category, "async") || json_is(category, "async_cpu_to_gpu") ||
	       json_is(category, "forward_backward");
}

static bool is_wanted(const struct chrome_parser *parser, const struct draft *draft)
{
	switch (draft->event.phase) {
	case 's':
	case 't':
	case 'f':
		return parser->keep & KEEP_FLOWS || !is_kineto_flow(&draft->text[TEXT_CATEGORY]);
	default:
		return draft->has_members;
	}
}

static uint64_t hash_id(const struct json_span *id)
{
	uint64_t hash = 0;

	for (uint32_t i = 0; i < id->length; i++)
		hash = (hash ^ hash >> 31) * 0x9e3779b97f4a7c15 + (unsigned char)id->data[i];
	return hash;
}

static uint32_t copy_detail(struct chrome_parser *parser, struct json *json, const char *p)
{
	size_t offset;

	text_append_char(&parser->details, '\0');
	offset = parser->details.length;
	return json_value(json, p, &parser->details) ? offset : 0;
}

/* A counter event becomes a record for each of its args that is a number. */
static void add_series(struct chrome_parser *parser, struct json *json, const char *p)
{
	struct chrome_event counter = parser->events.at[--parser->events.count];
	struct json_span key, value;

	json_for_each_member(json, p, &key) {
		char *end;

		p = json_text(json, p, &value);
		if (!p || !value.length)
			continue;
		counter.value = strtod(value.data, &end);
		if (end != value.data + value.length || !isfinite(counter.value))
			continue;
		counter.text[TEXT_VALUE] = json_intern(&key, &parser->strings);
		*vector_add(&parser->events) = counter;
		counter.repairs = 0;
	}
}

/* Pids, tids, categories and many names are short, and are found by their two words. */
json_inline uint32_t intern(struct chrome_parser *parser, const struct json_span *span)
{
	static const char masks[32] = { [0 ... 15] = -1 };
	struct short_string *known;
	uint64_t low, high;

	if (!span->length)
		return 0;
	if (span->length > 16 || span->form != JSON_VERBATIM)
		return json_intern(span, &parser->strings);
	low = json_word(span->data) & json_word(masks + 16 - span->length);
	high = json_word(span->data + 8) & json_word(masks + 24 - span->length);
	known = &parser->short_strings[(low + 31 * high) * 0x9e3779b97f4a7c15 >> 56];
	if (known->low != low || known->high != high)
		*known = (struct short_string){ low, high, json_intern(span, &parser->strings) };
	return known->id;
}

static void add_event(struct chrome_parser *parser, struct json *json, struct draft *draft)
{
	struct chrome_event *event = vector_add(&parser->events);

	*event = draft->event;
	event->phase = event->phase ?: '?';
	for (int i = 0; i < TEXT_COUNT; i++)
		event->text[i] = intern(parser, &draft->text[i]);
	event->id = hash_id(&draft->id);
	if (draft->shape && parser->keep & KEEP_SHAPES)
		event->shape = copy_detail(parser, json, draft->shape);
	if (draft->args && event->phase == 'C')
		add_series(parser, json, draft->args);
	else if (draft->args && parser->keep & KEEP_ARGS && event->phase != 'M')
		event->args = copy_detail(parser, json, draft->args);
}

enum chrome_stop chrome_parse_events(struct chrome_parser *parser, struct json *json,
				     const char **p)
{
	struct draft draft;
	const char *next;

	parser->events.count = 0;
	text_clear(&parser->details);
	for (*p = json_space(*p); *p < json->end; *p = next) {
		if (**p == ']')
			return STOP_AT_BRACKET;
		next = json_parse(json, *p, read_event, &draft);
		if (!next)
			return json_ran_out(json) ? STOP_IN_EVENT : STOP_AT_ERROR;

		draft.event.offset = *p - json->start;
		draft.event.repairs = json->repairs;
		if (is_wanted(parser, &draft))
			add_event(parser, json, &draft);
		else if (json->repairs)
			*vector_add(&parser->events) = (struct chrome_event){
				.offset = draft.event.offset,
				.repairs = json->repairs,
			};
	}
	return STOP_BETWEEN_EVENTS;
}

void chrome_parser_free(struct chrome_parser *parser)
{
	strings_free(&parser->strings);
	free(parser->events.at);
	text_free(&parser->details);
}
