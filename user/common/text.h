/* SPDX-License-Identifier: MIT */
/*
 * A growable buffer; one filled with zeros is empty. Running out of memory only
 * sets @failed, so build the whole text and check once.
 */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct text {
	char *data; /* not terminated: see text_string() */
	size_t length;
	size_t capacity;
	bool failed;
};

/* Leaves @text empty and usable. */
void text_free(struct text *text);
/* Valid until the text next changes; never NULL. */
const char *text_string(struct text *text);
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_append_repeated(struct text *text, char byte, size_t count);
/* The slow path of text_reserve(). */
bool text_grow(struct text *text, size_t extra);

/* Makes room for @extra more bytes and a NUL. */
static inline bool text_reserve(struct text *text, size_t extra)
{
	return (text->data && text->capacity - text->length > extra) || text_grow(text, extra);
}

/* Empties @text but keeps its memory. */
static inline void text_clear(struct text *text)
{
	text->length = 0;
	text->failed = false;
}

static inline void text_append_bytes(struct text *text, const char *bytes, size_t count)
{
	if (count && text_reserve(text, count)) {
		memcpy(text->data + text->length, bytes, count);
		text->length += count;
	}
}

static inline void text_append(struct text *text, const char *string)
{
	text_append_bytes(text, string, strlen(string));
}

static inline void text_append_char(struct text *text, char byte)
{
	text_append_bytes(text, &byte, 1);
}

/* Also passes on @other's failure. */
static inline void text_append_text(struct text *text, const struct text *other)
{
	text_append_bytes(text, other->data, other->length);
	text->failed |= other->failed;
}

#endif
