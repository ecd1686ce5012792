/* SPDX-License-Identifier: MIT */
/*
 * How our own libraries record from inside a traced program. libatrace.so exports this under the
 * version ATRACE_PRIVATE; see `injected` in build.mk. Everything here may be called from any thread,
 * constructor or signal handler, takes no lock, allocates nothing and keeps errno. Forks and execs
 * need no care. With no recording, or a paused one, nothing is emitted.
 */
#ifndef ATRACE_RUNTIME_RUNTIME_H
#define ATRACE_RUNTIME_RUNTIME_H

#include "atrace/wire/session.h"

/* Whether this process is being recorded, paused or not. The first call joins the recording. */
bool atrace_rt_attached(void);
/* Whether events are kept at the moment. */
bool atrace_rt_active(void);

/* A hash lookup; 0 if not attached. The result holds in children too. */
uint32_t atrace_rt_label(enum label_kind kind, const char *category, const char *name);

/* The same for constant arguments, looked up once. */
#define RT_LABEL(kind, category, name) \
	({ \
		static uint32_t label_; \
		label_ ?: (label_ = atrace_rt_label(kind, category, name)); \
	})

#define RT_NUMBER(key, value) \
	{ \
		RT_LABEL(LABEL_TEXT, "", key), NULL, value \
	}
#define RT_TEXT(key, value) \
	{ \
		RT_LABEL(LABEL_TEXT, "", key), value, 0 \
	}

/* The cheapest way to record a slice on this thread: one cell each. */
void atrace_rt_begin(uint32_t label);
void atrace_rt_end(uint32_t label);

/*
 * Any event. Its pid and tid, if 0, become the caller's. An EVENT_BEGIN or EVENT_END pairs with
 * the two above. A slice that began while recording gets its end even after a pause.
 */
void atrace_rt_emit(const struct event *event);

/* CLOCK_MONOTONIC. */
int64_t atrace_rt_now(void);

/* Reserves @count ids that nothing else in the recording has, and returns the first. */
int64_t atrace_rt_correlations(uint64_t count);

/*
 * The rest is for inline probes. One does this, where a signal may come between any two steps:
 *
 *	if (atrace_rt_thread.head >= atrace_rt_thread.limit && !atrace_rt_refill())
 *		goto done;			// dropped, and counted
 *	position = xadd(&atrace_rt_thread.head, 16);	// one instruction, without LOCK
 *	cell = atrace_rt_thread.cells + (position & atrace_rt_thread.mask);
 *	cell->time = rdtsc();
 *	cell->data = rsp, cell->tag = CELL_ENTER | site;	// the tag last, or both in one store
 *
 * A new thread and the child of a fork start with head == limit == 0. Probes need not heed pauses:
 * the launcher leaves out what falls in one.
 */
struct thread_buffer {
	uint64_t head;
	uint64_t limit;
	char *cells;
	uint64_t mask;
};

/* At the same offset from %fs in every thread. */
extern __thread struct thread_buffer atrace_rt_thread __attribute__((tls_model("initial-exec")));

/*
 * Gives the thread a ring, or room in it, waiting for the launcher if need be. It follows the C
 * calling convention, but touches no vector or x87 state and calls nothing in libc, so a probe
 * saves only the integer registers. atrace_rt_attached() must have been called in this program.
 */
bool atrace_rt_refill(void);

/*
 * In a new child, leaves the parent's ring; elsewhere does nothing. fork() calls it on its way out.
 * Probes that can fire sooner, or after a bare clone(), must call it first. It is as safe as the last.
 */
void atrace_rt_forked(void);

#endif
