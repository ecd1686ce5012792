/* SPDX-License-Identifier: MIT */
/*
 * A JSON tokenizer that reads text in pieces, keeps every digit of a time, and mends the strings
 * that tracers write without escaping.
 *
 * Each function takes the position of a token and returns the position after it, or NULL with
 * json.error set. The text is followed by NULs, which no token takes, so nothing checks for its end
 * until it fails.
 */
#ifndef ATRACE_FORMATS_JSON_H
#define ATRACE_FORMATS_JSON_H

#include <endian.h>

#include "atrace/formats/marks.h"
#include "atrace/model/strings.h"

#define JSON_MAX_DEPTH 256

#define json_inline static inline __attribute__((always_inline))

/* A piece of a file. One filled with zeros is empty. */
struct json_buffer {
	char *data;
	uint64_t *marks;
	size_t length, capacity;
};

/* Valid JSON is always read strictly; the others are tried in turn on what is not. */
enum json_mode {
	JSON_STRICT,
	JSON_RAW_QUOTES, /* a quote ends a string only if what follows fits */
	JSON_RAW_NAME, /* and an event's name runs up to its "pid", even if it looks like JSON */
	JSON_MODES,
};

struct json {
	const char *start, *end;
	const char *marks;
	bool is_last; /* no text follows @end */
	bool in_array;
	enum json_mode mode;
	unsigned int repairs; /* a bit for each enum repair_kind */
	const char *error;
	const char *error_at; /* at or after @end if more text might help */
};

enum json_form {
	JSON_VERBATIM,
	JSON_ESCAPED,
	JSON_RAW, /* its backslashes are only backslashes */
};

/* The inside of a string, or the text of a number. */
struct json_span {
	const char *data;
	uint32_t length;
	enum json_form form;
};

/* Makes room for @extra more bytes, and returns where they go. */
char *json_buffer_reserve(struct json_buffer *buffer, size_t extra);
void json_buffer_free(struct json_buffer *buffer);

/* Runs the vector pass over @buffer and sets @json up to read it. */
void json_open(struct json *json, struct json_buffer *buffer, const struct marker *marker);

typedef const char *json_parser(struct json *json, const char *p, void *context);

/* Goes on from a strict @parse that failed, through the other modes. */
const char *json_retry(struct json *json, const char *p, json_parser *parse, void *context);

/* Calls @parse in each mode until one succeeds; else the error is that of the strict one. */
json_inline const char *json_parse(struct json *json, const char *p, json_parser *parse,
				   void *context)
{
	json->mode = JSON_STRICT;
	json->repairs = 0;
	return parse(json, p, context) ?: json_retry(json, p, parse, context);
}

json_inline const char *json_fail(struct json *json, const char *p, const char *error)
{
	json->error = error;
	json->error_at = p;
	return NULL;
}

json_inline bool json_ran_out(const struct json *json)
{
	return json->error_at >= json->end;
}

json_inline bool json_is_digit(char byte)
{
	return (unsigned char)(byte - '0') < 10;
}

json_inline uint64_t json_word(const char *p)
{
	uint64_t word;

	memcpy(&word, p, sizeof(word));
	return le64toh(word);
}

json_inline const char *json_space(const char *p)
{
	while (__builtin_expect((unsigned char)*p <= ' ', 0) &&
	       (*p == ' ' || *p == '\n' || *p == '\r' || *p == '\t'))
		p++;
	return p;
}

/*
 * Steps over the @sign at @p and the space after it. Here and below, the usual forms are tested as
 * a whole: a predicted branch lets the processor run ahead, where a computed length makes it wait.
 */
json_inline const char *json_pass(const char *p, char sign)
{
	const char spaced[] = { sign, ' ' };

	if (memcmp(p, spaced, sizeof(spaced)) == 0)
		return json_space(p + sizeof(spaced));
	p = json_space(p);
	return *p == sign ? json_space(p + 1) : NULL;
}

/* How many of the eight bytes in @word are digits, counting from the first. */
json_inline unsigned int json_count_digits(uint64_t word)
{
	uint64_t others =
		((word + 0x4646464646464646) | (word - 0x3030303030303030)) & 0x8080808080808080;

	return others ? __builtin_ctzll(others) / 8 : 8;
}

json_inline const char *json_digits(const char *p)
{
	unsigned int count;

	while ((count = json_count_digits(json_word(p))) == 8)
		p += 8;
	return p + count;
}

json_inline const char *json_next_mark(const struct json *json, const char *p)
{
	for (;; p += 56) {
		size_t at = p - json->start;
		uint64_t word = json_word(json->marks + at / 8) >> at % 8;

		if (word)
			return p + __builtin_ctzll(word);
	}
}

/* The slow paths of json_key() and json_string(). */
const char *json_odd_string(struct json *json, const char *p, struct json_span *span);
const char *json_raw_string(struct json *json, const char *p, struct json_span *span);
/* For an event's name in JSON_RAW_NAME. */
const char *json_raw_name(struct json *json, const char *p, struct json_span *span);

json_inline const char *json_strict_string(struct json *json, const char *p, struct json_span *span)
{
	const char *mark = json_next_mark(json, p + 1);
	struct json_span odd;

	if (__builtin_expect(*mark == '"', 1)) {
		*span = (struct json_span){ p + 1, mark - p - 1, JSON_VERBATIM };
		return mark + 1;
	}
	/* By way of a copy, so that the caller's span can stay in registers. */
	p = json_odd_string(json, p, &odd);
	*span = odd;
	return p;
}

/* @p must be at a quote. */
json_inline const char *json_string(struct json *json, const char *p, struct json_span *span)
{
	if (__builtin_expect(json->mode != JSON_STRICT, 0))
		return json_raw_string(json, p, span);
	return json_strict_string(json, p, span);
}

/* Returns the position of the key's value. */
json_inline const char *json_key(struct json *json, const char *p, struct json_span *key)
{
	*key = (struct json_span){ p, 0, JSON_VERBATIM };
	if (*p != '"')
		return json_fail(json, p, "expected a key in quotes");
	p = json_strict_string(json, p, key);
	if (!p)
		return NULL;
	return json_pass(p, ':') ?: json_fail(json, json_space(p), "expected ':' after a key");
}

/* From the end of a member or element to the next one, or to the bracket @close. */
json_inline const char *json_next(struct json *json, const char *p, char close)
{
	const char *next;

	if (!p)
		return NULL;
	next = json_pass(p, ',');
	if (next)
		return next;
	p = json_space(p);
	if (*p == close)
		return p;
	return json_fail(json, p, close == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
}

/*
 * Loops over the object at @p with @p at each value, which the body must move past or set to NULL.
 * Afterwards @p is at the closing brace, or NULL.
 */
#define json_for_each_member(json, p, key) \
	for (p = json_space(p + 1); p && *p != '}' && (p = json_key(json, p, key)); \
	     p = json_next(json, p, '}'))

#define json_is(span, literal) \
	((span)->length == sizeof(literal) - 1 && \
	 !memcmp((span)->data, literal, sizeof(literal) - 1))

/* Any value. If @copy is not NULL, it is appended there as compact and valid JSON. */
const char *json_value(struct json *json, const char *p, struct text *copy);

json_inline const char *json_skip(struct json *json, const char *p)
{
	struct json_span span;
	const char *after;

	if (*p == '"')
		return json_string(json, p, &span);
	after = json_digits(p);
	if (after > p && *after == '.' && json_is_digit(after[1]))
		after = json_digits(after + 1);
	if (after > p && (*after == ',' || *after == '}' || *after == '\n'))
		return after;
	return json_value(json, p, NULL);
}

/* A string or a number, as text. Any other value is skipped, and gives an empty span. */
json_inline const char *json_text(struct json *json, const char *p, struct json_span *span)
{
	const char *after;

	if (*p == '"')
		return json_string(json, p, span);
	after = json_skip(json, p);
	*span = (struct json_span){ p, after && (json_is_digit(*p) || *p == '-') ? after - p : 0,
				    JSON_VERBATIM };
	return after;
}

/* Appends what @span stands for. A NUL becomes U+FFFD; bytes that are not UTF-8 stay. */
void json_decode(const struct json_span *span, struct text *out);

uint32_t json_intern_decoded(const struct json_span *span, struct strings *strings);

json_inline uint32_t json_intern(const struct json_span *span, struct strings *strings)
{
	if (span->form != JSON_VERBATIM)
		return json_intern_decoded(span, strings);
	return span->length ? strings_intern_bytes(strings, span->data, span->length) : 0;
}

/* What json_fixed() gives for a value that is not a number, or that is too large. */
#define JSON_NO_NUMBER INT64_MIN
#define JSON_TOO_LARGE INT64_MAX

/* The slow path of json_fixed(). */
const char *json_odd_number(struct json *json, const char *p, int digits, int64_t *value);

/* The number that the first @count bytes of @word spell; @count is from 1 to 8. */
json_inline uint64_t json_digits_value(uint64_t word, unsigned int count)
{
	word = word << (64 - 8 * count) & 0x0f0f0f0f0f0f0f0f;
	word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
	word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
	return (word * 10000 + (word >> 32)) & 0xffffffff;
}

/*
 * Any value. A number, even in quotes, is multiplied by 10^@digits and rounded, exactly. @digits is
 * at most 3.
 */
json_inline const char *json_fixed(struct json *json, const char *p, int digits, int64_t *value)
{
	static const uint32_t tens[] = { 1,	 10,	  100,	    1000,     10000,
					 100000, 1000000, 10000000, 100000000 };
	unsigned int count = json_count_digits(json_word(p));
	const char *end = p + count;
	uint64_t sum;

	if (!count)
		return json_odd_number(json, p, digits, value);
	sum = json_digits_value(json_word(p), count);
	if (count == 8 && (count = json_count_digits(json_word(end)))) {
		sum = sum * tens[count] + json_digits_value(json_word(end), count);
		end += count;
	}
	sum *= tens[digits];
	if (digits && *end == '.') {
		count = json_count_digits(json_word(end + 1));
		if (!count || count > (unsigned int)digits)
			return json_odd_number(json, p, digits, value);
		sum += json_digits_value(json_word(end + 1), count) * tens[digits - count];
		end += 1 + count;
	}
	if (sum >= INT64_MAX || (*end != ',' && *end != '}' && *end != '\n'))
		return json_odd_number(json, p, digits, value);
	*value = sum;
	return end;
}

#endif
