/* SPDX-License-Identifier: MIT */
/* The files of a stored collection, which atrace-collect finds, fetches and checks. */
#ifndef ATRACE_FORMATS_STORED_H
#define ATRACE_FORMATS_STORED_H

#include <stdint.h>

#include "atrace/model/memory.h"

struct stored_file {
	const char *host, *path;
	int64_t clock_offset_ns; /* how far the host's clock was ahead */
};

struct stored {
	VECTOR(struct stored_file) files;
	struct text fields; /* the three of each file, each ending with a NUL */
};

/* Whether @argument is a collection's id, and not the name of a file. */
bool names_collection(const char *argument);
/* Says why it fails, and returns -1. Either way, call stored_free(). */
int stored_fetch(struct stored *stored, const char *id);
void stored_free(struct stored *stored);

#endif
