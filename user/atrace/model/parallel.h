/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_MODEL_PARALLEL_H
#define ATRACE_MODEL_PARALLEL_H

#include <stddef.h>

/* The processors that we may use, up to 8, unless ATRACE_THREADS says otherwise. */
unsigned int parallel_threads(void);

/* Calls @job for each index below @count, on several threads, and waits for all. */
void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context);

#endif
