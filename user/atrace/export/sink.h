/* SPDX-License-Identifier: MIT */
/* Where a large output goes. A file is replaced whole, or not at all. */
#ifndef ATRACE_EXPORT_SINK_H
#define ATRACE_EXPORT_SINK_H

#include <zlib.h>

#include "common/text.h"

struct sink {
	struct text text; /* append here, and call sink_drain() now and then */
	const char *name;
	char *target; /* the file to replace; NULL for a stream */
	int fd, error;
	gzFile gzip;
};

/*
 * "-" is standard output, and a name that ends in .gz is compressed. Says why it failed and returns
 * -1, or else call sink_close(). One file may be open at a time.
 */
int sink_open(struct sink *sink, const char *path);
/* Writes to a copy of @fd. */
int sink_open_fd(struct sink *sink, int fd, const char *name);

/* Writes the text out if there is much of it. */
void sink_drain(struct sink *sink);

/* Puts the file in place. Returns 0, or says what failed at any point and returns -1. */
int sink_close(struct sink *sink);

#endif
