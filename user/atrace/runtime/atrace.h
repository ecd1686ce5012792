/* SPDX-License-Identifier: MIT */
/*
 * libatrace: tell `atrace record` what a program is doing. Build with
 * `pkg-config --cflags --libs libatrace`.
 *
 * While nothing records, each call is a test and a return. Every call is safe in any thread and in
 * a signal handler, cannot fail, and keeps errno. Strings are copied, and may be NULL.
 */
#ifndef ATRACE_H
#define ATRACE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether events are being kept: a way to skip the work of making up a name. */
int atrace_is_recording(void);

/* Regions nest on each thread. An end closes the innermost. */
void atrace_region_begin(const char *name);
void atrace_region_end(void);

/* A region that is one iteration of the main loop. Analyses go step by step. */
void atrace_step_begin(const char *name);
void atrace_step_end(void);

/* A moment. */
void atrace_mark(const char *name);

/* One reading of a quantity, such as the length of a queue. */
void atrace_counter(const char *name, double value);

/* These pause and resume the whole recording, in every thread and process. */
void atrace_stop(void);
void atrace_start(void);

/* An id that is never 0, and that no other call on this host is likely to return. */
uint64_t atrace_correlation_new(void);

/* The innermost region submits the device job that carries @id. */
void atrace_correlate(uint64_t id);

/* The innermost region waits for the device job that carries @id. */
void atrace_await(uint64_t id);

/*
 * The innermost region serves the request with this W3C traceparent header, which analyses can
 * then pick by --trace-id. A header that is not valid is ignored.
 */
void atrace_traceparent(const char *header);

#ifdef __cplusplus
}
#endif

#endif
