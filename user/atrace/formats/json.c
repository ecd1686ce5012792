// SPDX-License-Identifier: MIT
#include "atrace/formats/json.h"

#include <strings.h>
#include <sys/param.h>

#include "atrace/model/repairs.h"
#include "common/array.h"
#include "common/escape.h"

/* NULs after the text: the rest of its last block, and what the widest read overshoots. */
#define PADDING (3 * MARK_BLOCK)
#define MAX_EXPONENT 1000000000

char *json_buffer_reserve(struct json_buffer *buffer, size_t extra)
{
	if (!buffer->data || buffer->length + extra > buffer->capacity) {
		buffer->capacity = MAX(buffer->length + extra, buffer->capacity * 2);
		buffer->data = reallocate(buffer->data, buffer->capacity + PADDING, 1);
		buffer->marks = reallocate(buffer->marks, (buffer->capacity + PADDING) / MARK_BLOCK,
					   sizeof(*buffer->marks));
	}
	return buffer->data + buffer->length;
}

void json_buffer_free(struct json_buffer *buffer)
{
	free(buffer->data);
	free(buffer->marks);
}

void json_open(struct json *json, struct json_buffer *buffer, const struct marker *marker)
{
	memset(json_buffer_reserve(buffer, 0), 0, PADDING);
	marker->mark(buffer->data, (buffer->length + PADDING) / MARK_BLOCK, buffer->marks);
	*json = (struct json){
		.start = buffer->data,
		.end = buffer->data + buffer->length,
		.marks = (const char *)buffer->marks,
	};
}

const char *json_retry(struct json *json, const char *p, json_parser *parse, void *context)
{
	const char *error = json->error, *error_at = json->error_at;

	/* Running out always wins, so that the result does not depend on where pieces end. */
	while ((json->is_last || !json_ran_out(json)) && ++json->mode < JSON_MODES) {
		const char *after;

		json->repairs = 0;
		after = parse(json, p, context);
		if (after)
			return after;
	}
	return json->mode < JSON_MODES ? NULL : json_fail(json, error_at, error);
}

/* Returns the end of the number at @p or, with @valid cleared, where it goes wrong. */
static const char *scan_number(const char *p, bool *valid)
{
	p += *p == '-';
	*valid = json_is_digit(*p);
	p = json_digits(p);
	if (*valid && *p == '.') {
		*valid = json_is_digit(*++p);
		p = json_digits(p);
	}
	if (*valid && (*p == 'e' || *p == 'E')) {
		p += p[1] == '+' || p[1] == '-' ? 2 : 1;
		*valid = json_is_digit(*p);
		p = json_digits(p);
	}
	return p;
}

static const char *scan_word(struct json *json, const char *p)
{
	static const char *const words[] = { "true", "false", "null" };
	/* printf() and Python write these, though JSON has no such numbers. */
	static const char *const not_numbers[] = { "nan", "infinity", "inf" };
	const char *word = p + (*p == '-'), *end = word;

	while ((*end | 0x20) >= 'a' && (*end | 0x20) <= 'z')
		end++;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strlen(words[i]) == (size_t)(end - p) && !memcmp(p, words[i], end - p))
			return end;
		if (strlen(not_numbers[i]) == (size_t)(end - word) &&
		    !strncasecmp(word, not_numbers[i], end - word)) {
			json->repairs |= 1 << REPAIR_NOT_A_NUMBER;
			return end;
		}
	}
	return json_fail(json, end == json->end ? end : p, "expected a value");
}

/* A number, true, false or null. */
static const char *json_atom(struct json *json, const char *p)
{
	bool valid;

	if (!json_is_digit(p[*p == '-']))
		return scan_word(json, p);
	p = scan_number(p, &valid);
	return valid ? p : json_fail(json, p, "expected a digit");
}

static void copy_string(const struct json_span *span, struct text *copy)
{
	struct text decoded = { 0 };
	bool plain = span->form == JSON_VERBATIM;

	for (uint32_t i = 0; plain && i < span->length; i++)
		plain = (signed char)span->data[i] >= ' ';
	if (plain) {
		text_append_bytes(copy, span->data - 1, span->length + 2);
		return;
	}
	json_decode(span, &decoded);
	escape_json(copy, whole_text(&decoded));
	text_free(&decoded);
}

static void copy_atom(const char *p, const char *end, struct text *copy)
{
	if (*p != 't' && *p != 'f' && !json_is_digit(end[-1])) {
		text_append(copy, "null");
		return;
	}
	if (*p == '-')
		text_append_char(copy, *p++);
	while (*p == '0' && json_is_digit(p[1]))
		p++;
	text_append_bytes(copy, p, end - p);
}

static const char *read_value(struct json *json, const char *p, struct text *copy, int depth);

static const char *read_container(struct json *json, const char *p, struct text *copy, int depth)
{
	char close = *p == '{' ? '}' : ']';
	struct json_span key;

	if (depth == JSON_MAX_DEPTH)
		return json_fail(json, p, "nested more than 256 deep, which is the limit");
	if (copy)
		text_append_char(copy, *p);
	for (p = json_space(p + 1); *p != close;) {
		if (close == '}' && !(p = json_key(json, p, &key)))
			return NULL;
		if (close == '}' && copy) {
			copy_string(&key, copy);
			text_append_char(copy, ':');
		}
		json->in_array = close == ']';
		p = json_next(json, read_value(json, p, copy, depth + 1), close);
		json->in_array = false;
		if (!p)
			return NULL;
		if (copy && *p != close)
			text_append_char(copy, ',');
	}
	if (copy)
		text_append_char(copy, close);
	return p + 1;
}

static const char *read_value(struct json *json, const char *p, struct text *copy, int depth)
{
	struct json_span span;
	const char *end;

	if (*p == '{' || *p == '[')
		return read_container(json, p, copy, depth);
	end = *p == '"' ? json_string(json, p, &span) : json_atom(json, p);
	if (end && copy && *p == '"')
		copy_string(&span, copy);
	else if (end && copy)
		copy_atom(p, end, copy);
	return end;
}

const char *json_value(struct json *json, const char *p, struct text *copy)
{
	return read_value(json, p, copy, 0);
}

/* @p to @end is a valid number, of any length. */
static int64_t scale_number(const char *p, const char *end, int digits)
{
	bool negative = *p == '-';
	const char *mantissa_end;
	int64_t value = 0, wanted;

	p += negative;
	mantissa_end = json_digits(p);
	wanted = mantissa_end - p + digits;
	if (*mantissa_end == '.')
		mantissa_end = json_digits(mantissa_end + 1);
	if (mantissa_end < end) {
		long exponent = strtol(mantissa_end + 1, NULL, 10);

		wanted += MAX(MIN(exponent, MAX_EXPONENT), -MAX_EXPONENT);
	}

	for (; wanted > 0 && (value || p < mantissa_end); wanted--) {
		p += *p == '.' && p < mantissa_end;
		if (value > INT64_MAX / 10 - 1)
			return JSON_TOO_LARGE;
		value = value * 10 + (p < mantissa_end ? *p++ - '0' : 0);
	}
	p += *p == '.' && p < mantissa_end;
	value += wanted == 0 && p < mantissa_end && *p >= '5';
	return negative ? -value : value;
}

const char *json_odd_number(struct json *json, const char *p, int digits, int64_t *value)
{
	struct json_span span;
	const char *end;
	bool valid;

	*value = JSON_NO_NUMBER;
	end = json_text(json, p, &span);
	if (end && span.length && scan_number(span.data, &valid) == span.data + span.length &&
	    valid)
		*value = scale_number(span.data, span.data + span.length, digits);
	return end;
}
