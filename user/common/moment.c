// SPDX-License-Identifier: MIT
#include "common/moment.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <time.h>

#include "common/parse.h"

static const char *parse_clock(const char *text, struct tm *parts)
{
	const char *rest = strptime(text, "%H:%M", parts);

	if (rest && *rest == ':')
		rest = strptime(rest + 1, "%S", parts);
	if (rest && *rest == '.')
		rest += 1 + strspn(rest + 1, "0123456789");
	return rest;
}

static int parse_date(const char *text, int64_t *second)
{
	struct tm parts = { .tm_isdst = -1 }, zone = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &parts);
	int day = parts.tm_mday;

	if (rest && (*rest == 'T' || *rest == ' '))
		rest = parse_clock(rest + 1, &parts);
	if (rest && *rest) {
		rest = strptime(rest, "%z", &zone);
		*second = timegm(&parts) - zone.tm_gmtoff;
	} else {
		*second = mktime(&parts);
	}
	/* Both functions turn 30 February into a day in March. */
	return rest && !*rest && parts.tm_mday == day && *second >= 0 ? 0 : -EINVAL;
}

int moment_parse(const char *text, int64_t now, int64_t *second)
{
	size_t length = strlen(text);
	uint64_t ns;

	if (text[0] == '@')
		return parse_integer(text + 1, 0, INT64_MAX, second);
	/* A bare number could as well be a year. */
	if (length && isalpha((unsigned char)text[length - 1]) && !parse_duration_ns(text, &ns)) {
		int64_t span = (int64_t)(ns / 1000000000);

		*second = span < now ? now - span : 0;
		return 0;
	}
	return parse_date(text, second);
}
