// SPDX-License-Identifier: MIT
/* Which files are unsafe or private is knowledge of drivers, so it is kept beside the specs. */
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "survey.h"

#define WORD_SIZE 128

__asm__(".pushsection .rodata\n"
	"file_rules: .incbin \"asimov/specs/files.rules\"\n"
	".byte 0\n"
	".popsection");
extern const char file_rules[] __attribute__((visibility("hidden")));

/* Moves @at past the next word of its line. */
static bool next_word(const char **at, char word[WORD_SIZE])
{
	int length;

	*at += strspn(*at, " \t");
	length = (int)strcspn(*at, " \t\n");
	snprintf(word, WORD_SIZE, "%.*s", length, *at);
	*at += length;
	return length;
}

/* Moves @at past the start of the next line that states @rule. */
static bool next_line(const char **at, const char *rule)
{
	char word[WORD_SIZE];

	while ((*at = strchr(*at, '\n'))) {
		++*at;
		if (next_word(at, word) && !strcmp(word, rule))
			return true;
	}
	return false;
}

bool rule_applies(const char *rule, const char *path)
{
	char pattern[WORD_SIZE];

	for (const char *at = file_rules; next_line(&at, rule);) {
		while (next_word(&at, pattern)) {
			if (!fnmatch(pattern, strchr(pattern, '/') ? path : basename(path),
				     FNM_CASEFOLD))
				return true;
		}
	}
	return false;
}

void rule_for_each_also(const char *driver, void (*visit)(const char *pattern, void *cookie),
			void *cookie)
{
	char word[WORD_SIZE];

	for (const char *at = file_rules; next_line(&at, "also");) {
		if (!next_word(&at, word) || strcmp(word, driver) != 0)
			continue;
		while (next_word(&at, word))
			visit(word, cookie);
	}
}

static void blank_out(char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		bool hex_prefix = text[i] == 'x' && i && text[i - 1] == '0';

		if (isalnum((unsigned char)text[i]) && !hex_prefix)
			text[i] = '0';
	}
}

/* A key ends at a colon or an equals sign, or failing that at a blank. */
static void mask_line(char *line, size_t length)
{
	size_t key_length = strcspn(line, ":=\n");
	char key[WORD_SIZE];

	if (key_length >= length)
		key_length = strcspn(line, " \t\n");
	snprintf(key, sizeof(key), "%.*s", (int)key_length, line);
	if (key_length < length && rule_applies("mask", key))
		blank_out(line + key_length, length - key_length);
}

void rule_mask(const char *path, char *data, size_t length)
{
	if (rule_applies("mask", path)) {
		blank_out(data, length);
		return;
	}
	while (*data) {
		size_t line_length = strcspn(data, "\n");

		mask_line(data, line_length);
		data += line_length + !!data[line_length];
	}
}
