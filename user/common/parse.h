/* SPDX-License-Identifier: MIT */
/*
 * Strict parsing of what users type. The whole text must match. Each function
 * returns 0, -EINVAL for a wrong form, or -ERANGE, and sets its result only on
 * success.
 */
#ifndef COMMON_PARSE_H
#define COMMON_PARSE_H

#include <stdint.h>

/* A decimal number, then ns, us, ms, s, m, h or d. A bare number is seconds. */
int parse_duration_ns(const char *text, uint64_t *ns);

/* A decimal number, then K, M, G or T for powers of 1024, with "iB" if wished. */
int parse_bytes(const char *text, uint64_t *bytes);

/* A decimal integer from @min to @max. */
int parse_integer(const char *text, int64_t min, int64_t max, int64_t *value);

#endif
