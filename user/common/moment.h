/* SPDX-License-Identifier: MIT */
#ifndef COMMON_MOMENT_H
#define COMMON_MOMENT_H

#include <stdint.h>

/*
 * A time that a user typed, as seconds since 1970: a span with a unit before @now,
 * "@SECONDS", or an ISO 8601 date, with a time and a zone if wished; else local.
 */
int moment_parse(const char *text, int64_t now, int64_t *second);

#endif
