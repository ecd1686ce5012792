/* SPDX-License-Identifier: MIT */
#ifndef TESTS_TRACE_CHECK_H
#define TESTS_TRACE_CHECK_H

#include <stddef.h>
#include <stdint.h>

#include "common/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/*
 * Reads @bytes whole and in small pieces, and analyses the trace. Aborts unless both readings agree
 * and all JSON that results is valid. Appends the trace, or why it was refused, to @result.
 */
void check_trace(const void *bytes, size_t size, struct text *result);

#endif
