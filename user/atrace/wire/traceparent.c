// SPDX-License-Identifier: MIT
#include "atrace/wire/traceparent.h"

#include <string.h>

#define BLANKS " \t\r\n"

static bool is_hex(const char *text, size_t digits)
{
	return strspn(text, "0123456789abcdef") == digits;
}

static bool is_id(const char *text, size_t digits)
{
	return is_hex(text, digits) && strspn(text, "0") < digits && text[digits] == '-';
}

bool traceparent_parse(const char *header, char fields[TRACEPARENT_LENGTH + 1])
{
	const char *rest;

	header += strspn(header, BLANKS);
	if (!is_hex(header, 2) || header[2] != '-' || strncmp(header, "ff", 2) == 0 ||
	    !is_id(header + TRACE_ID_OFFSET, TRACE_ID_LENGTH) || !is_id(header + 36, 16) ||
	    !is_hex(header + 53, 2))
		return false;
	rest = header + TRACEPARENT_LENGTH;
	if (rest[strspn(rest, BLANKS)] && (*rest != '-' || strncmp(header, "00", 2) == 0))
		return false;
	memcpy(fields, header, TRACEPARENT_LENGTH);
	fields[TRACEPARENT_LENGTH] = '\0';
	return true;
}
