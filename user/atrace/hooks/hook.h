/* SPDX-License-Identifier: MIT */
/* What the hooks share. Each is a library that the traced program, or one of its runtimes, loads. */
#ifndef ATRACE_HOOKS_HOOK_H
#define ATRACE_HOOKS_HOOK_H

#include "atrace/runtime/runtime.h"
#include "common/array.h"

/* Everything else is hidden. The prototypes belong to the interfaces that we implement. */
#define EXPORT __attribute__((visibility("default")))

#define EMIT(...) atrace_rt_emit(&(struct event){ __VA_ARGS__ })

/* Says, whenever the recording is read, what it lacks. */
void hook_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The label of a queue: "@runtime @device" is the device, and "@queue_word @queue" its name. */
uint32_t hook_queue(const char *runtime, uint64_t device, const char *queue_word, uint64_t queue);

/* A kernel's label, from a name that may be mangled. Those of NCCL and its kin communicate. */
uint32_t hook_kernel(const char *name);

/* A correlation for the whole recording, from one that a runtime gave within this process. */
int64_t hook_correlation(uint64_t id);

/*
 * The definition of @name that ours hides, even in a library loaded with RTLD_LOCAL, which then
 * stays loaded. NULL if there is none.
 */
void *hook_find_next(const char *name);

/* The same, looked up until it is found. */
#define HOOK_NEXT(name) \
	({ \
		static void *next_; \
		next_ ?: (next_ = hook_find_next(name)); \
	})

/*
 * ranges.c: what NVTX, ROCTX and Kokkos call ranges. Each thread has a stack for each @domain.
 * These return how many of the domain's ranges lie below this one; range_pop() gives -1 if none
 * is open.
 */
int range_push(uint32_t domain, uint32_t label, const struct event_arg *arg);
int range_pop(uint32_t domain);

/* These may overlap, and end on any thread. */
void range_start(uint64_t id, uint32_t track, uint32_t label);
void range_stop(uint64_t id);

#endif
