/* SPDX-License-Identifier: MIT */
/* The W3C Trace Context header: VERSION-TRACEID-PARENTID-FLAGS, in lower-case hexadecimal. */
#ifndef ATRACE_WIRE_TRACEPARENT_H
#define ATRACE_WIRE_TRACEPARENT_H

#include <stdbool.h>

#define TRACEPARENT_LENGTH 55
#define TRACE_ID_OFFSET 3
#define TRACE_ID_LENGTH 32

/* If @header is valid, copies its four fields to @fields, without what a later version adds. */
bool traceparent_parse(const char *header, char fields[TRACEPARENT_LENGTH + 1]);

#endif
