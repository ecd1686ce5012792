/* SPDX-License-Identifier: MIT */
/* Small additions to jansson. */
#ifndef COMMON_JSON_VALUE_H
#define COMMON_JSON_VALUE_H

#include <jansson.h>
#include <stdint.h>

#include "common/text.h"

/* json_string() for any bytes: those that are not UTF-8 become U+FFFD. NULL gives null. */
json_t *json_any_string(const char *text);
/* Appends @value and a newline, with every control character escaped. */
void json_append_line(struct text *out, const json_t *value);

/* These two give null for what is unknown: an empty string, a negative number. */
static inline json_t *json_known_string(const char *text)
{
	return json_any_string(text && *text ? text : NULL);
}

static inline json_t *json_known_integer(int64_t value)
{
	return value < 0 ? json_null() : json_integer(value);
}

/* "" unless @object has that member and it is a string. */
static inline const char *json_member_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

/* 0 unless @object has that member and it is an integer. */
static inline int64_t json_member_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline bool json_member_is_true(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

#endif
