// SPDX-License-Identifier: MIT
/* Strings that are not plain ASCII: escapes, and the ways in which tracers break them. */
#include <ctype.h>

#include "atrace/formats/json.h"
#include "atrace/model/repairs.h"
#include "common/array.h"
#include "common/utf8.h"

#define REPLACEMENT 0xfffd

static const char escape_letters[] = "\"\\/bfnrt";
static const char escape_values[] = "\"\\/\b\f\n\r\t";

/* The length of the valid escape at @p, or 0. */
static size_t escape_length(const char *p)
{
	if (p[1] != 'u')
		return p[1] && strchr(escape_letters, p[1]) ? 2 : 0;
	for (int i = 2; i < 6; i++) {
		if (!isxdigit((unsigned char)p[i]))
			return 0;
	}
	return 6;
}

/* Steps over a marked byte that is neither a quote nor a backslash. */
static const char *pass_odd_byte(struct json *json, const char *p)
{
	uint32_t code;
	size_t length;

	if ((unsigned char)*p < ' ') {
		json->repairs |= 1 << REPAIR_CONTROL_BYTE;
		return p + 1;
	}
	length = utf8_decode(p, &code);
	if (!length)
		json->repairs |= 1 << REPAIR_NOT_UTF8;
	return p + (length ?: 1);
}

const char *json_odd_string(struct json *json, const char *p, struct json_span *span)
{
	bool escaped = false, broken = false;

	*span = (struct json_span){ .data = ++p };
	while (*(p = json_next_mark(json, p)) != '"') {
		size_t length;

		if (p >= json->end)
			return json_fail(json, p, "a string does not end");
		if (*p != '\\') {
			escaped |= !*p;
			p = pass_odd_byte(json, p);
			continue;
		}
		length = escape_length(p);
		escaped = true;
		broken |= !length;
		p += length ?: 1;
	}
	/* One bad escape shows that the writer escapes nothing: the \n of C:\dir\new is two bytes. */
	if (broken)
		json->repairs |= 1 << REPAIR_BACKSLASH;
	span->length = p - span->data;
	span->form = broken ? JSON_RAW : escaped ? JSON_ESCAPED : JSON_VERBATIM;
	return p + 1;
}

enum fit {
	FITS_NOT,
	FITS,
	FITS_UNKNOWN, /* the text ends too soon to tell */
};

static enum fit fit_if(const struct json *json, const char *p, bool fits)
{
	if (p >= json->end)
		return json->is_last ? FITS : FITS_UNKNOWN;
	return fits ? FITS : FITS_NOT;
}

static bool is_event_key(const char *p)
{
	static const char *const keys[] = {
		"\"ph\":", "\"ts\":", "\"dur\":", "\"pid\":", "\"tid\":", "\"cat\":", "\"args\":",
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (starts_with(p, keys[i]))
			return true;
	}
	return false;
}

/* Whether the text at @p can follow a string value. */
static enum fit follows_value(const struct json *json, const char *p)
{
	bool closed = false;

	for (p = json_space(p); *p == '}' || *p == ']'; p = json_space(p + 1))
		closed = true;
	if (*p != ',')
		return fit_if(json, p, false);
	p = json_space(p + 1);
	if (*p != '"')
		return fit_if(json, p, *p && strchr(closed ? "{[]" : "{[", *p));

	/* Then comes a key, or another string of an array. */
	for (p++; *p != '"' && (unsigned char)*p >= ' ';)
		p++;
	if (*p != '"')
		return fit_if(json, p, false);
	p = json_space(p + 1);
	return fit_if(json, p, *p == ':' || *p == ']' || (*p == ',' && json->in_array));
}

static enum fit follows_name(const struct json *json, const char *p)
{
	static const char pid[] = "\"pid\"";

	p = json_space(p);
	if (*p != ',')
		return p >= json->end && !json->is_last ? FITS_UNKNOWN : FITS_NOT;
	p = json_space(p + 1);
	if (json->end - p < (ptrdiff_t)sizeof(pid) && !json->is_last)
		return FITS_UNKNOWN;
	return memcmp(p, pid, sizeof(pid) - 1) == 0 ? FITS : FITS_NOT;
}

/* Reads up to the first quote that @follows accepts, taking every byte as it is. */
static const char *read_raw(struct json *json, const char *p, struct json_span *span,
			    enum fit (*follows)(const struct json *json, const char *p))
{
	*span = (struct json_span){ .data = ++p, .form = JSON_RAW };
	for (;;) {
		enum fit fit;

		p = json_next_mark(json, p);
		if (p >= json->end)
			return json_fail(json, p, "a string does not end");
		if (*p == '\\') {
			json->repairs |= 1 << REPAIR_BACKSLASH;
			p++;
			continue;
		}
		if (*p != '"') {
			p = pass_odd_byte(json, p);
			continue;
		}
		fit = follows(json, p + 1);
		if (fit == FITS_UNKNOWN)
			return json_fail(json, json->end, "a string does not end");
		if (fit == FITS)
			break;
		/* Swallowing keys would hide a real mistake, such as a missing comma. */
		if (is_event_key(p) || (follows == follows_value && p[1] == ':'))
			return json_fail(json, p, "a string does not end");
		json->repairs |= 1 << REPAIR_RAW_QUOTE;
		p++;
	}
	span->length = p - span->data;
	return p + 1;
}

const char *json_raw_string(struct json *json, const char *p, struct json_span *span)
{
	unsigned int repairs = json->repairs;
	const char *end = json_odd_string(json, p, span);
	enum fit fit = FITS_NOT;

	if (end)
		fit = follows_value(json, end);
	if (fit == FITS)
		return end;
	if (fit == FITS_UNKNOWN || (!end && !json->is_last))
		return json_fail(json, json->end, "a string does not end");
	json->repairs = repairs;
	return read_raw(json, p, span, follows_value);
}

const char *json_raw_name(struct json *json, const char *p, struct json_span *span)
{
	return read_raw(json, p, span, follows_name);
}

static void append_utf8(struct text *out, uint32_t code)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	text_append_char(out, leads[extra] | code >> 6 * extra);
	while (extra--)
		text_append_char(out, 0x80 | (code >> 6 * extra & 0x3f));
}

static uint32_t escaped_unit(const char *p)
{
	char digits[5] = { p[2], p[3], p[4], p[5] };

	return strtoul(digits, NULL, 16);
}

/* Takes the \uNNNN at @p, or two that make one character. */
static const char *decode_unicode(const char *p, struct text *out)
{
	uint32_t code = escaped_unit(p);

	p += 6;
	if ((code & 0xfc00) == 0xd800 && p[0] == '\\' && p[1] == 'u' &&
	    (escaped_unit(p) & 0xfc00) == 0xdc00) {
		code = 0x10000 + ((code & 0x3ff) << 10 | (escaped_unit(p) & 0x3ff));
		p += 6;
	}
	append_utf8(out, !code || (code >= 0xd800 && code <= 0xdfff) ? REPLACEMENT : code);
	return p;
}

void json_decode(const struct json_span *span, struct text *out)
{
	const char *p = span->data, *end = p + span->length;

	while (p < end) {
		if (!*p) {
			append_utf8(out, REPLACEMENT);
			p++;
		} else if (*p != '\\' || span->form != JSON_ESCAPED) {
			text_append_char(out, *p++);
		} else if (p[1] == 'u') {
			p = decode_unicode(p, out);
		} else {
			text_append_char(
				out, escape_values[strchr(escape_letters, p[1]) - escape_letters]);
			p += 2;
		}
	}
}

uint32_t json_intern_decoded(const struct json_span *span, struct strings *strings)
{
	struct text text = { 0 };
	uint32_t id;

	json_decode(span, &text);
	id = strings_intern(strings, whole_text(&text));
	text_free(&text);
	return id;
}
