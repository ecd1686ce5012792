/* SPDX-License-Identifier: MIT */
/* One recording on disk. It is only ever a header and whole chunks, whatever fails. */
#ifndef ATRACE_RECORD_FILE_H
#define ATRACE_RECORD_FILE_H

#include <stdint.h>

#include "atrace/model/memory.h"
#include "atrace/wire/chunk.h"

/* As a chunk's time: it never ages out of a ring. */
#define FOR_EVER INT64_MAX

struct file_options {
	int64_t ring_ns; /* 0 to keep everything */
	uint64_t max_bytes; /* 0 for no limit */
	int64_t epoch_offset_ns; /* the time of day less CLOCK_MONOTONIC */
};

struct stored_chunk {
	uint64_t offset, size;
	int64_t time;
};

enum file_state {
	FILE_UNTOUCHED, /* what it held before is still there */
	FILE_OPEN,
	FILE_FULL, /* it has reached max_bytes */
	FILE_FAILED,
};

struct file {
	const struct file_options *options;
	char *path;
	int fd;
	enum file_state state;
	bool is_new, is_regular;
	uint64_t size;
	int64_t kept_from;
	VECTOR(struct stored_chunk) chunks; /* in a ring only */
};

/* Returns 0, or -1 having logged why. Either way, call file_close(). */
int file_open(struct file *file, const char *path, const struct file_options *options);

/* Replaces what the file held with a header, unless that has been done. */
void file_begin(struct file *file);

/* @time is no earlier than any event in the chunk. Returns whether it was written. */
bool file_append(struct file *file, uint32_t type, const void *payload, size_t length,
		 int64_t time);
/* A short chunk, for which a full file has kept room. */
void file_append_last(struct file *file, uint32_t type, const void *payload, size_t length);

/* Drops what has aged out of a ring, once there is enough of it or if @is_final. */
void file_trim(struct file *file, int64_t now, bool is_final);

/* Removes a new file that nothing was written to. */
void file_close(struct file *file);

#endif
