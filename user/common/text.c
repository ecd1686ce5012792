// SPDX-License-Identifier: MIT
#include "common/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MIN_CAPACITY 64

bool text_grow(struct text *text, size_t extra)
{
	size_t capacity = text->capacity ? text->capacity : MIN_CAPACITY;
	char *data = NULL;

	if (extra < SIZE_MAX / 4 && text->length < SIZE_MAX / 4) {
		while (capacity <= text->length + extra)
			capacity *= 2;
		data = realloc(text->data, capacity);
	}
	if (!data) {
		text->failed = true;
		return false;
	}
	text->data = data;
	text->capacity = capacity;
	return true;
}

void text_free(struct text *text)
{
	free(text->data);
	*text = (struct text){ 0 };
}

const char *text_string(struct text *text)
{
	if (!text->data)
		return "";
	text->data[text->length] = '\0';
	return text->data;
}

void text_printf(struct text *text, const char *format, ...)
{
	size_t needed = 0;

	while (text_reserve(text, needed)) {
		size_t room = text->capacity - text->length;
		va_list args;
		int length;

		va_start(args, format);
		length = vsnprintf(text->data + text->length, room, format, args);
		va_end(args);
		if (length < 0) {
			text->failed = true;
			return;
		}
		needed = length;
		if (needed < room) {
			text->length += needed;
			return;
		}
	}
}

void text_append_repeated(struct text *text, char byte, size_t count)
{
	if (text_reserve(text, count)) {
		memset(text->data + text->length, byte, count);
		text->length += count;
	}
}
