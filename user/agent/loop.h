/* SPDX-License-Identifier: MIT */
/* The agent's one event loop. A callback may add or remove any source, its own too. */
#ifndef AGENT_LOOP_H
#define AGENT_LOOP_H

#include <stdbool.h>
#include <stdint.h>

#define LOOP_NEVER UINT64_MAX

struct loop;
struct loop_source;

typedef void loop_callback(void *context);

struct loop *loop_new(void);
/* Also frees the sources that are left. */
void loop_free(struct loop *loop);
void loop_run(struct loop *loop);
void loop_quit(struct loop *loop);

/*
 * A source fires while @fd is readable, and once at its deadline. With an @fd of
 * -1 it is only a timer. NULL if out of memory.
 */
struct loop_source *loop_add(struct loop *loop, int fd, loop_callback *callback, void *context);
/* Accepts NULL, and leaves the descriptor open. */
void loop_remove(struct loop_source *source);
/* On CLOCK_MONOTONIC. A new source's deadline is LOOP_NEVER. */
void loop_set_deadline(struct loop_source *source, uint64_t deadline_ns);
uint64_t loop_deadline(const struct loop_source *source);

#endif
