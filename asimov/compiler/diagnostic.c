// SPDX-License-Identifier: MIT
/* Errors with the line and a caret. Control characters never reach the terminal. */
#include <ctype.h>
#include <stdarg.h>

#include "source.h"

#define CONTEXT 100 /* bytes shown on each side of the caret */

struct diagnostics diagnostics;

static struct span reported[MAX_ERRORS], warned[MAX_ERRORS];
static unsigned int warning_count;
static bool repeated; /* the last error was one that had been shown already */

void diagnostics_reset(FILE *stream)
{
	diagnostics.stream = stream;
	diagnostics.count = 0;
	warning_count = 0;
	diagnostics.call = NULL;
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static void print_safely(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		unsigned char byte = text[i];
		bool c1_control = byte == 0xc2 && i + 1 < length && (text[i + 1] & 0xe0) == 0x80;
		bool stray = continues_character(text[i]) && (!i || !(text[i - 1] & 0x80));

		i += c1_control;
		if (c1_control || stray || byte == 0x7f || (byte < ' ' && byte != '\t'))
			byte = '?';
		fputc(byte, diagnostics.stream);
	}
}

PRINTF_LIKE(1) static void print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfprintf(diagnostics.stream, format, arguments);
	va_end(arguments);
}

__attribute__((format(printf, 1, 0))) static void print_message(const char *format,
								va_list arguments)
{
	char message[512];

	vsnprintf(message, sizeof(message), format, arguments);
	print_safely(message, strlen(message));
	print("\n");
}

static const char *line_start(struct span at)
{
	const char *newline = memrchr(at.source->text, '\n', at.offset);

	return newline ? newline + 1 : at.source->text;
}

static void print_place(struct span at)
{
	unsigned int column = 1;

	if (!at.source) {
		print("asimov: ");
		return;
	}
	print_safely(at.source->path, strlen(at.source->path));
	if (!at.line) {
		print(": ");
		return;
	}
	for (const char *p = line_start(at); p < at.source->text + at.offset; p++)
		column += !continues_character(*p);
	print(":%u:%u: ", at.line, column);
}

static void print_excerpt(struct span at)
{
	const char *caret = at.source->text + at.offset, *start = line_start(at);
	const char *end = strchrnul(caret, '\n');

	if (caret - start > CONTEXT)
		start = caret - CONTEXT;
	if (end - caret > CONTEXT)
		end = caret + CONTEXT;
	print("%5u | ", at.line);
	print_safely(start, end - start);
	print("\n      | ");
	for (const char *p = start; p < caret; p++)
		if (!continues_character(*p))
			print(*p == '\t' ? "\t" : " ");
	print("^");
	for (const char *p = caret + 1; p < end && p < caret + at.length; p++)
		if (!continues_character(*p))
			print("~");
	print("\n");
}

__attribute__((format(printf, 3, 0))) static void report(struct span at, const char *kind,
							 const char *format, va_list arguments)
{
	print_place(at);
	print("%s: ", kind);
	print_message(format, arguments);
	if (at.line)
		print_excerpt(at);
	if (diagnostics.call) {
		print_place(*diagnostics.call);
		print("note: in the function called here\n");
	}
}

static bool is_among(struct span at, const struct span *places, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		if (places[i].source == at.source && places[i].offset == at.offset)
			return true;
	return false;
}

void warning_at(struct span at, const char *format, ...)
{
	va_list arguments;

	repeated = warning_count == MAX_ERRORS || is_among(at, warned, warning_count);
	if (repeated)
		return;
	warned[warning_count++] = at;
	va_start(arguments, format);
	report(at, "warning", format, arguments);
	va_end(arguments);
}

void error_at(struct span at, const char *format, ...)
{
	va_list arguments;

	/* A function is checked at each call, and shared text for each device. */
	repeated = is_among(at, reported, diagnostics.count);
	if (repeated)
		return;
	if (diagnostics.count == MAX_ERRORS)
		fatal_at((struct span){ .source = at.source }, "too many errors; stopping");
	reported[diagnostics.count++] = at;
	va_start(arguments, format);
	report(at, "error", format, arguments);
	va_end(arguments);
}

void hint(const char *format, ...)
{
	va_list arguments;

	if (repeated)
		return;
	print("      = ");
	va_start(arguments, format);
	print_message(format, arguments);
	va_end(arguments);
}

void fatal_at(struct span at, const char *format, ...)
{
	va_list arguments;

	diagnostics.call = NULL;
	va_start(arguments, format);
	report(at, "error", format, arguments);
	va_end(arguments);
	longjmp(diagnostics.stop, 1);
}

static size_t smallest(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Edits between two words, a swap of neighbours being one and a change of case none. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows[3][MAX_NAME_LENGTH + 1];
	size_t m = strnlen(a, MAX_NAME_LENGTH), n = strnlen(b, MAX_NAME_LENGTH);

	for (size_t i = 0; i <= m; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *higher = rows[(i + 1) % 3];

		for (size_t j = 0; j <= n; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			row[j] = smallest(smallest(above[j], row[j - 1]) + 1,
					  above[j - 1] + (tolower((unsigned char)a[i - 1]) !=
							  tolower((unsigned char)b[j - 1])));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = smallest(row[j], higher[j - 2] + 1);
		}
	}
	return rows[m % 3][n];
}

void guess_consider(struct guess *guess, const char *candidate)
{
	size_t distance = edit_distance(guess->typed, candidate);

	if (distance > smallest(strlen(guess->typed) / 3, 3) || same(guess->typed, candidate))
		return;
	if (!guess->best || distance < guess->distance) {
		guess->best = candidate;
		guess->distance = distance;
	}
}

bool guess_hint(const struct guess *guess)
{
	if (guess->best)
		hint("did you mean '%s'?", guess->best);
	return guess->best;
}
