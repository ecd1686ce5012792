// SPDX-License-Identifier: MIT
/* The values of number and text tokens. */
#include <ctype.h>
#include <stdlib.h>

#include "syntax.h"

#define MAX_EXPONENT 24

static unsigned int digit_value(char digit)
{
	return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}

struct node *number_token(struct span at, const char *text)
{
	struct node *node = new_node(N_NUMBER, at, NULL, NULL, NULL);
	unsigned int base = tolower(text[1]) == 'x' ? 16 : 10;
	bool fraction = false, overflow = false;
	uint64_t digits = 0;
	long exponent = 0;

	for (text += base == 16 ? 2 : 0; *text && (base == 16 || tolower(*text) != 'e'); text++) {
		if (*text == '.')
			fraction = true;
		if (*text == '.' || *text == '_')
			continue;
		overflow |= __builtin_mul_overflow(digits, base, &digits);
		overflow |= __builtin_add_overflow(digits, digit_value(*text), &digits);
		exponent -= fraction;
	}
	if (*text)
		overflow |= __builtin_add_overflow(exponent, strtol(text + 1, NULL, 10), &exponent);
	if (overflow || exponent > MAX_EXPONENT || exponent < -MAX_EXPONENT) {
		error_at(at, "this number is out of range");
		hint("its digits must fit in 64 bits, and its power of ten within %d",
		     MAX_EXPONENT);
		return node;
	}
	node->number = digits;
	node->exponent = (int)exponent;
	return node;
}

/* Returns how many characters follow the backslash, or 0 if they are no escape. */
static size_t unescape(const char *from, char *to)
{
	static const char letters[] = "nrt0\\\"'", meanings[] = "\n\r\t\0\\\"'";
	const char *letter = *from ? strchr(letters, *from) : NULL;

	if (letter) {
		*to = meanings[letter - letters];
		return 1;
	}
	if (*from != 'x' || !isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]))
		return 0;
	*to = (char)(digit_value(from[1]) << 4 | digit_value(from[2]));
	return 3;
}

struct node *text_token(struct span at, const char *quoted, size_t length)
{
	struct node *node = new_node(N_TEXT, at, NULL, NULL, NULL);
	char *text = arena_allocate(length);

	if (length - 2 > MAX_TEXT_LENGTH)
		fatal_at(at, "a text is at most %d bytes long", MAX_TEXT_LENGTH);
	for (size_t i = 1; i < length - 1; i++, node->length++) {
		size_t used;

		text[node->length] = quoted[i];
		if (quoted[i] != '\\')
			continue;
		used = unescape(&quoted[i + 1], &text[node->length]);
		if (!used) {
			error_at((struct span){ at.source, at.offset + i, 2, at.line },
				 "unknown escape");
			hint("the escapes are \\n \\r \\t \\0 \\\\ \\\" \\' and \\xNN");
		}
		i += used;
	}
	node->text = text;
	return node;
}
