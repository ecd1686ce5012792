/* SPDX-License-Identifier: MIT */
/* Reads one file of any format that we know, told by its content. */
#ifndef ATRACE_FORMATS_READER_H
#define ATRACE_FORMATS_READER_H

#include "atrace/formats/marks.h"
#include "atrace/model/trace.h"

/* How to go about it; the result is the same for any. Zeros choose what suits this machine. */
struct reader_tuning {
	const struct marker *marker;
	size_t piece_bytes;
	unsigned int threads;
};

/*
 * Adds what @fd holds to @trace as a new rank. Otherwise says why not in @error and returns
 * -ENOMSG, for JSON that is no trace and leaves @trace as it was, or -EINVAL.
 */
int reader_read(struct trace *trace, int fd, const char *name, const struct reader_tuning *tuning,
		struct text *error);

#endif
