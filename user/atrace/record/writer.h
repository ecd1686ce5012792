/* SPDX-License-Identifier: MIT */
/* Gathers events into chunks, and sends each to the file of its process. */
#ifndef ATRACE_RECORD_WRITER_H
#define ATRACE_RECORD_WRITER_H

#include "atrace/model/map.h"
#include "atrace/record/file.h"
#include "atrace/wire/codec.h"
#include "atrace/wire/session.h"

/* The events of a chunk to come. */
struct batch {
	struct text bytes;
	struct codec codec;
	uint64_t count;
};

struct outlet {
	struct file file;
	struct batch batch;
	uint64_t lost, lost_written;
};

struct shared_chunk {
	uint32_t type;
	struct text payload;
};

struct writer {
	struct file_options options;
	const struct label_table *labels;
	size_t chunk_bytes;
	bool is_rank; /* the launcher is itself one rank of a job, and has that rank's file */
	VECTOR(struct outlet *) outputs; /* the first is for whatever is not a rank */
	struct map ranks; /* pid -> output */
	uint32_t labels_seen;
	VECTOR(uint32_t) labels_awaited; /* seen before they were whole */
	struct batch lasting;
	VECTOR(struct shared_chunk) shared; /* what a file that is opened later must start with */
	bool failed;
};

/* Set @options and @labels first. Returns 0, or -1 having logged why; then call writer_close(). */
int writer_open(struct writer *writer, const char *path);

void writer_event(struct writer *writer, const struct event *event);
/* Cells of the ops from CELL_BEGIN to CELL_EXIT, with times in nanoseconds. */
void writer_cells(struct writer *writer, uint32_t pid, uint32_t tid, const struct cell *cells,
		  size_t count);
void writer_chunk(struct writer *writer, uint32_t type, uint32_t pid, const void *payload,
		  size_t length, int64_t time);

/* Puts all that was given into the files. A ring keeps what came shortly before @ring_end. */
void writer_flush(struct writer *writer, int64_t ring_end);
/* Whether some file still takes events. */
bool writer_has_room(const struct writer *writer);

/* Ends each file properly, and says what it holds. */
void writer_finish(struct writer *writer, int64_t ring_end);
void writer_close(struct writer *writer);

#endif
