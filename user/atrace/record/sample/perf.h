/* SPDX-License-Identifier: MIT */
/* The kernel's timer on a tree of threads, and what it writes, in order of time. */
#ifndef ATRACE_RECORD_SAMPLE_PERF_H
#define ATRACE_RECORD_SAMPLE_PERF_H

#include <linux/perf_event.h>

#include "atrace/record/recorder.h"
#include "atrace/record/sample/rules.h"

/* Events that follow children cannot share a buffer between processors. */
struct perf_buffer {
	int fd; /* of the event that owns it; -1 until there is one */
	struct perf_event_mmap_page *page;
	uint64_t tail;
};

struct perf_entry {
	int64_t time;
	uint64_t position;
	uint32_t buffer;
};

struct perf {
	struct perf_event_attr attr;
	size_t buffer_bytes;
	VECTOR(struct perf_buffer) buffers; /* by processor */
	VECTOR(int) fds;
	VECTOR(struct perf_entry) entries;
	uint64_t whole[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* a record that wrapped */
};

struct perf_options {
	int64_t period_ns;
	uint32_t stack_bytes; /* 0 to choose */
	bool switches;
	bool from_exec;
};

/* What every record has. */
struct perf_origin {
	uint32_t pid, tid;
	int64_t time;
};

typedef void perf_handler(const struct perf_event_header *record, const struct perf_origin *origin);

void perf_init(struct perf *perf, const struct perf_options *options);
/*
 * Follows thread @tid, and all that it starts from now on. Returns 0, -EXDEV if it is not this
 * user's, or another -errno.
 */
int perf_follow(struct perf *perf, struct recorder *recorder, pid_t tid);
/* Hands over all that was written until @until. */
void perf_drain(struct perf *perf, int64_t until, perf_handler *handle);
/* All records lost so far. A PERF_RECORD_LOST tells of them only once another has room. */
uint64_t perf_lost(const struct perf *perf);
/* Leaves @perf empty, and fit to drain or close again. */
void perf_close(struct perf *perf);

/* Of a PERF_RECORD_SAMPLE. Returns false if the thread has no user state. */
bool perf_read_sample(const struct perf_event_header *record, struct registers *registers,
		      struct stack *stack);

#endif
