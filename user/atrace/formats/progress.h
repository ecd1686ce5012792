/* SPDX-License-Identifier: MIT */
/* A line on stderr, if that is a terminal, once a read has taken half a second. */
#ifndef ATRACE_FORMATS_PROGRESS_H
#define ATRACE_FORMATS_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *name;
	uint64_t done, total;
	int64_t next_ms;
	bool enabled, shown;
};

/* @total is 0 if unknown. */
void progress_start(struct progress *progress, const char *name, uint64_t total);
void progress_advance(struct progress *progress, uint64_t bytes);
void progress_finish(struct progress *progress);

#endif
