/* SPDX-License-Identifier: MIT */
#ifndef TESTS_TRACE_DUMP_H
#define TESTS_TRACE_DUMP_H

#include "atrace/formats/reader.h"

/* Reads @bytes as a file, keeping everything. Returns 0, or -1 with the reason in @error. */
int trace_from_bytes(struct trace *trace, const void *bytes, size_t size,
		     const struct reader_tuning *tuning, struct text *error);

/* Appends all that @trace holds, so that equal traces give equal text. */
void trace_dump(const struct trace *trace, struct text *out);

#endif
