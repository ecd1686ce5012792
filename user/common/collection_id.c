// SPDX-License-Identifier: MIT
#include "common/collection_id.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIME_FORMAT "%Y%m%d-%H%M%S-"
#define RANDOM_DIGITS 8

static size_t format_time(char id[COLLECTION_ID_SIZE], time_t second)
{
	struct tm parts;

	return strftime(id, COLLECTION_ID_SIZE, TIME_FORMAT, gmtime_r(&second, &parts));
}

void collection_id_make(char id[COLLECTION_ID_SIZE])
{
	size_t length = format_time(id, time(NULL));

	snprintf(id + length, COLLECTION_ID_SIZE - length, "%0*x", RANDOM_DIGITS, arc4random());
}

time_t collection_id_time(const char *text)
{
	char canonical[COLLECTION_ID_SIZE];
	struct tm parts = { 0 };
	const char *rest;
	time_t second;

	if (strlen(text) != COLLECTION_ID_SIZE - 1)
		return -1;
	rest = strptime(text, TIME_FORMAT, &parts);
	if (!rest || strlen(rest) != RANDOM_DIGITS || rest[strspn(rest, "0123456789abcdef")])
		return -1;
	/* strptime() is lenient, and an id ends up in paths. */
	second = timegm(&parts);
	if (second < 0 || format_time(canonical, second) != (size_t)(rest - text))
		return -1;
	return memcmp(canonical, text, rest - text) ? -1 : second;
}
