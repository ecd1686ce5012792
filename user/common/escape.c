// SPDX-License-Identifier: MIT
#include "common/escape.h"

#include "common/utf8.h"

struct dialect {
	/* What stands for each of these characters. */
	const char *quote;
	const char *backslash;
	const char *newline;
	/* What opens the two hex digits of an unsafe byte; NULL for JSON's way. */
	const char *byte_prefix;
};

static bool is_plain(char byte)
{
	return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Controls, and the characters that break or reorder a line. */
static bool is_unsafe(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* Returns how many bytes of @string it took. */
static size_t append_character(struct text *text, const char *string, const struct dialect *dialect)
{
	uint32_t code;
	size_t length = utf8_decode(string, &code);

	if (length && !is_unsafe(code)) {
		text_append_bytes(text, string, length);
		return length;
	}
	if (!dialect->byte_prefix) {
		text_printf(text, "\\u%04x", length ? code : 0xfffd);
		return length ? length : 1;
	}
	/* Any bytes left of the character are not UTF-8 alone, so they come here too. */
	text_printf(text, "%s%02x", dialect->byte_prefix, (unsigned char)*string);
	return 1;
}

static void escape(struct text *text, const char *string, const struct dialect *dialect)
{
	for (;;) {
		const char *plain = string;

		while (is_plain(*string))
			string++;
		text_append_bytes(text, plain, string - plain);

		switch (*string) {
		case '\0':
			return;
		case '"':
			text_append(text, dialect->quote);
			break;
		case '\\':
			text_append(text, dialect->backslash);
			break;
		case '\n':
			text_append(text, dialect->newline);
			break;
		default:
			string += append_character(text, string, dialect);
			continue;
		}
		string++;
	}
}

static void escape_quoted(struct text *text, const char *string, const struct dialect *dialect)
{
	text_append_char(text, '"');
	escape(text, string, dialect);
	text_append_char(text, '"');
}

void escape_terminal(struct text *text, const char *string)
{
	static const struct dialect terminal = { "\"", "\\", "\\x0a", "\\x" };

	escape(text, string, &terminal);
}

void escape_json(struct text *text, const char *string)
{
	static const struct dialect json = { "\\\"", "\\\\", "\\n", NULL };

	escape_quoted(text, string, &json);
}

void escape_label(struct text *text, const char *string)
{
	static const struct dialect label = { "\\\"", "\\\\", "\\n", "\\\\x" };

	escape_quoted(text, string, &label);
}

void escape_csv(struct text *text, const char *string)
{
	static const struct dialect csv = { "\"\"", "\\", "\n", "\\x" };
	char first = string[strspn(string, " \n")];
	bool quoted = strpbrk(string, ",;\"\n");

	if (quoted)
		text_append_char(text, '"');
	if (first && strchr("=+-@", first))
		text_append_char(text, '\'');
	escape(text, string, &csv);
	if (quoted)
		text_append_char(text, '"');
}
