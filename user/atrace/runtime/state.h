/* SPDX-License-Identifier: MIT */
/* What the runtime's files share. */
#ifndef ATRACE_RUNTIME_STATE_H
#define ATRACE_RUNTIME_STATE_H

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "atrace/runtime/runtime.h"

#define HIDDEN __attribute__((visibility("hidden")))

#define REMEMBERED_NAMES 1024

struct process_state {
	struct session *session; /* never unmapped, as any thread may still be looking at it */
	char path[48]; /* of the session's memory, under /proc */
	char *rings[SESSION_RINGS]; /* those that are mapped here */
	uint32_t pid; /* 0 until needed */
	uint32_t owner; /* the process whose memory this is, which the child of a vfork() is not */
	uint32_t region_end, step_end; /* the labels that close any of these */
	uint32_t names[REMEMBERED_NAMES]; /* labels, by the address of the name last seen */
};

/* Kept small: a library that dlopen() brings gets little static TLS. */
struct thread_state {
	struct session *session; /* that the rest belongs to */
	struct ring *ring;
	uint64_t kept; /* a bit for each open slice, set if its beginning was emitted */
	uint32_t depth;
	bool ringless; /* no ring could be had */
	uint32_t borrower; /* the child of a vfork() that took the ring, running as this thread */
	uint64_t gave_up_at; /* one more than the tail at which waiting last timed out */
};

extern struct invitation atrace_rt_invitation;
extern HIDDEN struct process_state process;
extern HIDDEN __thread struct thread_state thread __attribute__((tls_model("initial-exec")));

/* Accepts an invitation, if there is one. Returns as current_session() does. */
HIDDEN struct session *session_join(void);
/* Leaves whatever ring the thread has of an earlier session. */
HIDDEN void thread_enter(struct session *session);
HIDDEN void emit_event(struct session *session, const struct event *event);

/* Past the C library, which may be intercepted, and sets errno. Returns -errno on failure. */
static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#else
	int saved = errno;
	long result = syscall(number, a, b, c, d, e, f);

	result = result == -1 ? -errno : result;
	errno = saved;
	return result;
#endif
}

#define SYSCALL_6(number, a, b, c, d, e, f, ...) \
	raw_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSCALL(...) SYSCALL_6(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

/* NULL if nothing records this process. */
static inline struct session *current_session(void)
{
	uint32_t gate = __atomic_load_n(&atrace_rt_invitation.gate, __ATOMIC_ACQUIRE);
	struct session *session;

	if (__builtin_expect(gate == GATE_SHUT, 1))
		return NULL;
	session = gate == GATE_OPEN ? process.session : session_join();
	if (session && __builtin_expect(thread.session != session, 0))
		thread_enter(session);
	return session;
}

static inline void forget_ring(void)
{
	atrace_rt_thread = (struct thread_buffer){ 0 };
	thread = (struct thread_state){ 0 };
}

static inline bool is_paused(const struct session *session)
{
	return __atomic_load_n(&session->paused, __ATOMIC_RELAXED);
}

/* Reserves @bytes of the thread's ring, which must have room, and returns their position. */
static inline uint64_t reserve(uint64_t bytes)
{
#ifdef __x86_64__
	__asm__ volatile("xadd %0, %1" : "+r"(bytes), "+m"(atrace_rt_thread.head) : : "memory");
	return bytes;
#else
	return __atomic_fetch_add(&atrace_rt_thread.head, bytes, __ATOMIC_RELAXED);
#endif
}

static inline bool has_room(void)
{
	return __builtin_expect(atrace_rt_thread.head < atrace_rt_thread.limit, 1) ||
	       atrace_rt_refill();
}

static inline struct cell *cell_at(uint64_t position)
{
	return (struct cell *)(atrace_rt_thread.cells + (position & atrace_rt_thread.mask));
}

static inline uint64_t stamp(const struct session *session)
{
#ifdef __x86_64__
	if (__builtin_expect(session->use_tsc, 1))
		return __builtin_ia32_rdtsc();
#else
	(void)session;
#endif
	return atrace_rt_now();
}

static inline void emit_cell(const struct session *session, uint32_t tag)
{
	struct cell *cell;

	if (!has_room())
		return;
	cell = cell_at(reserve(sizeof(*cell)));
	cell->time = stamp(session);
	__atomic_store_n(&cell->tag, tag, __ATOMIC_RELEASE);
}

/* Notes that a slice opens. Deeper than thread.kept can tell, all are kept. */
static inline bool push_slice(const struct session *session)
{
	uint32_t depth = thread.depth++;
	uint64_t kept = !is_paused(session);

	if (depth >= 64)
		return true;
	thread.kept = (thread.kept & ~(UINT64_C(1) << depth)) | kept << depth;
	return kept;
}

static inline bool innermost_is_kept(void)
{
	return thread.depth && (thread.depth > 64 || thread.kept >> (thread.depth - 1) & 1);
}

static inline bool pop_slice(void)
{
	bool kept = innermost_is_kept();

	thread.depth -= !!thread.depth;
	return kept;
}

#endif
