// SPDX-License-Identifier: MIT
#include "atrace/collect/hostlist.h"

#include <stdio.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define NAME_ALPHABET DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-:"
#define SEPARATORS ", \t\r\n"
#define MAX_DIGITS 9

struct expansion {
	json_t *hosts;
	struct problem *problem;
	const char *end; /* of the pattern */
	size_t made; /* repeats too, which bounds the work */
	char name[HOST_NAME_SIZE];
};

static int expand(struct expansion *expansion, const char *at, size_t length);

static int mistake(struct expansion *expansion, const char *what)
{
	return refuse(expansion->problem, PROBLEM_INVALID, "%s", what);
}

/* Returns how many digits it took; 0 if there is no number. */
static int take_number(const char **at, long *number)
{
	size_t width = strspn(*at, DIGITS);

	if (!width || width > MAX_DIGITS)
		return 0;
	*number = strtol(*at, NULL, 10);
	*at += width;
	return (int)width;
}

/* @at follows the opening bracket. A range's first number gives the width, as in 08-10. */
static int expand_ranges(struct expansion *expansion, const char *at, const char *close,
			 size_t length)
{
	if (length + MAX_DIGITS >= HOST_NAME_SIZE)
		return mistake(expansion, "a name is too long");
	do {
		long first = 0, last;
		int width = take_number(&at, &first);

		last = first;
		if (width && *at == '-') {
			at++;
			width = take_number(&at, &last) ? width : 0;
		}
		if (!width || (*at != ',' && at != close))
			return mistake(expansion, "brackets take numbers, such as [1-4,7]");
		if (last < first)
			return mistake(expansion, "a range runs backwards");
		for (long number = first; number <= last; number++) {
			int count = snprintf(expansion->name + length, HOST_NAME_SIZE - length,
					     "%0*ld", width, number);

			if (expand(expansion, close + 1, length + count))
				return -1;
		}
	} while (at++ != close);
	return 0;
}

/* The name has @length characters so far. */
static int expand(struct expansion *expansion, const char *at, size_t length)
{
	size_t literal = strspn(at, NAME_ALPHABET);
	const char *close;

	if (at == expansion->end) {
		if (++expansion->made > HOSTLIST_MAX_HOSTS)
			return refuse(expansion->problem, PROBLEM_INVALID, "it has over %d hosts",
				      HOSTLIST_MAX_HOSTS);
		expansion->name[length] = '\0';
		return json_object_set_new(expansion->hosts, expansion->name, json_true());
	}
	if (*at == '[') {
		close = memchr(at, ']', expansion->end - at);
		if (!close)
			return mistake(expansion, "a bracket is not closed");
		if (length || !memchr(at, ':', close - at))
			return expand_ranges(expansion, at + 1, close, length);
		literal = at + 1 + strspn(at + 1, NAME_ALPHABET) == close ? close + 1 - at : 0;
	}
	if (!literal)
		return mistake(expansion, "a name takes letters, digits, '.', '_' and '-'");
	if (length + literal >= HOST_NAME_SIZE)
		return mistake(expansion, "a name is too long");
	memcpy(expansion->name + length, at, literal);
	return expand(expansion, at + literal, length + literal);
}

static const char *end_of_pattern(const char *at)
{
	bool in_brackets = false;

	for (; *at && (in_brackets || !strchr(SEPARATORS, *at)); at++)
		in_brackets = *at == '[' || (in_brackets && *at != ']');
	return at;
}

int hostlist_expand(const char *list, json_t *hosts, struct problem *problem)
{
	struct expansion expansion = { .hosts = hosts, .problem = problem };

	while (*(list += strspn(list, SEPARATORS))) {
		expansion.end = end_of_pattern(list);
		if (expand(&expansion, list, 0))
			return -1;
		list = expansion.end;
	}
	return expansion.made ? 0 : mistake(&expansion, "it names no host");
}
