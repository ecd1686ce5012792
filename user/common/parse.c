// SPDX-License-Identifier: MIT
#include "common/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/array.h"

#define DIGITS "0123456789"
#define SECOND 1000000000ULL

/* Returns 0 if there is no such unit. */
static uint64_t unit_ns(const char *name)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "", SECOND },		{ "ns", 1 },
		{ "us", 1000 },		{ "ms", 1000000 },
		{ "s", SECOND },	{ "m", 60 * SECOND },
		{ "h", 3600 * SECOND }, { "d", 86400 * SECOND },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcmp(name, units[i].name) == 0)
			return units[i].ns;
	}
	return 0;
}

static uint64_t unit_bytes(const char *name)
{
	static const char prefixes[] = "KMGT";
	const char *prefix;

	if (!*name)
		return 1;
	name += strspn(name, " ");
	prefix = *name ? strchr(prefixes, *name) : NULL;
	if (!prefix || (name[1] && strcmp(name + 1, "iB") != 0))
		return 0;
	return 1ULL << 10 * (prefix - prefixes + 1);
}

/* Returns 0.DIGITS of @unit, rounded down, with no floating point to blur it. */
static uint64_t fraction_of(uint64_t unit, const char *digits, size_t count)
{
	uint64_t result = 0;

	while (count-- > 0)
		result = (result + unit * (digits[count] - '0')) / 10;
	return result;
}

static int parse_scaled(const char *text, uint64_t (*find_unit)(const char *name), uint64_t *value)
{
	size_t whole_digits = strspn(text, DIGITS);
	const char *fraction = text + whole_digits + (text[whole_digits] == '.');
	size_t fraction_digits = strspn(fraction, DIGITS);
	uint64_t unit = find_unit(fraction + fraction_digits);
	uint64_t total = 0;

	if (whole_digits + fraction_digits == 0 || !unit)
		return -EINVAL;

	for (size_t i = 0; i < whole_digits; i++) {
		if (__builtin_mul_overflow(total, 10, &total) ||
		    __builtin_add_overflow(total, unit * (text[i] - '0'), &total))
			return -ERANGE;
	}
	if (__builtin_add_overflow(total, fraction_of(unit, fraction, fraction_digits), &total))
		return -ERANGE;

	*value = total;
	return 0;
}

int parse_duration_ns(const char *text, uint64_t *ns)
{
	return parse_scaled(text, unit_ns, ns);
}

int parse_bytes(const char *text, uint64_t *bytes)
{
	return parse_scaled(text, unit_bytes, bytes);
}

int parse_integer(const char *text, int64_t min, int64_t max, int64_t *value)
{
	const char *digits = text + (*text == '-' || *text == '+');
	long long result;

	if (!*digits || digits[strspn(digits, DIGITS)])
		return -EINVAL;

	errno = 0;
	result = strtoll(text, NULL, 10);
	if (errno || result < min || result > max)
		return -ERANGE;

	*value = result;
	return 0;
}
