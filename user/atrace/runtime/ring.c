// SPDX-License-Identifier: MIT
/* A thread's ring. Probes come here with vector state live: see atrace_rt_refill(). */
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>

#include "atrace/runtime/state.h"

/* A launcher that takes nothing for this long is stopped or stuck, and must not stop the program. */
#define PATIENCE_NAPS 500
#define NAP_NS 10000000

__thread struct thread_buffer atrace_rt_thread __attribute__((tls_model("initial-exec")));
__thread struct thread_state thread __attribute__((tls_model("initial-exec")));

static void doorbell_ring(struct session *session)
{
	if (!__atomic_exchange_n(&session->doorbell, 1, __ATOMIC_SEQ_CST))
		SYSCALL(SYS_futex, &session->doorbell, FUTEX_WAKE, 1);
}

static void nap(void *futex, uint32_t value)
{
	static const struct timespec limit = { .tv_nsec = NAP_NS };

	SYSCALL(SYS_futex, futex, FUTEX_WAIT, value, &limit);
}

static bool is_over(const struct session *session)
{
	return __atomic_load_n(&session->paused, __ATOMIC_RELAXED) & PAUSED_FOR_GOOD;
}

static char *map_ring(struct session *session, uint32_t index)
{
	uint64_t size = session->ring_bytes, offset = sizeof(*session) + index * size;
	long fd = -1, address;

	if (!is_over(session) && SYSCALL(SYS_kill, session->launcher) != -ESRCH)
		fd = SYSCALL(SYS_openat, AT_FDCWD, process.path, O_RDWR | O_CLOEXEC);
	if (fd >= 0) {
		address = SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				  offset);
		SYSCALL(SYS_close, fd);
	} else {
		/* After setuid() or chroot() the path is shut, but a mapping can be made to reach on. */
		address = SYSCALL(SYS_mremap, session, 0, offset + size, MREMAP_MAYMOVE);
		if (address >= 0) {
			SYSCALL(SYS_munmap, address, offset);
			address += offset;
		}
	}
	if (address < 0)
		return NULL;
	SYSCALL(SYS_madvise, address, size, MADV_DONTDUMP);
	return (char *)address;
}

static uint32_t take_free_ring(struct session *session)
{
	for (int naps = 0; naps < PATIENCE_NAPS && !is_over(session); naps++) {
		for (uint32_t i = 0; i < SESSION_RINGS; i++) {
			uint32_t state = RING_FREE;

			if (session->rings[i].state == RING_FREE &&
			    __atomic_compare_exchange_n(&session->rings[i].state, &state,
							RING_CLAIMED, false, __ATOMIC_ACQUIRE,
							__ATOMIC_RELAXED))
				return i;
		}
		/* The launcher clears this once it has freed the rings of threads that are gone. */
		if (naps && !__atomic_load_n(&session->rings_wanted, __ATOMIC_ACQUIRE))
			break;
		__atomic_store_n(&session->rings_wanted, 1, __ATOMIC_RELEASE);
		doorbell_ring(session);
		nap(&session->rings_wanted, 1);
	}
	return SESSION_RINGS;
}

static bool is_foreign(const struct session *session)
{
	struct stat status;

	status.st_ino = 0;
	return !SYSCALL(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status) &&
	       status.st_ino != session->pid_namespace;
}

static void claim_ring(struct session *session)
{
	uint32_t index = take_free_ring(session), used = session->rings_used;
	struct ring *ring = &session->rings[index];
	uint32_t pid = SYSCALL(SYS_getpid);

	thread.borrower = pid == process.owner ? 0 : pid;
	thread.ring = NULL;
	thread.ringless = true;
	if (index == SESSION_RINGS)
		return;
	process.rings[index] = process.rings[index] ?: map_ring(session, index);
	if (!process.rings[index]) {
		__atomic_store_n(&ring->state, RING_FREE, __ATOMIC_RELEASE);
		return;
	}
	ring->pid = pid;
	ring->tid = SYSCALL(SYS_gettid);
	ring->foreign = is_foreign(session);
	ring->serial = __atomic_add_fetch(&session->serial, 1, __ATOMIC_RELAXED);
	SYSCALL(SYS_prctl, PR_GET_NAME, ring->name);
	while (used <= index &&
	       !__atomic_compare_exchange_n(&session->rings_used, &used, index + 1, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
	__atomic_store_n(&ring->state, RING_LIVE, __ATOMIC_RELEASE);

	atrace_rt_thread.head = 0;
	atrace_rt_thread.cells = process.rings[index];
	atrace_rt_thread.mask = session->ring_bytes - 1;
	thread.session = session;
	thread.ring = ring;
	thread.ringless = false;
}

/* Returns the mask that it replaces. */
static uint64_t set_signal_mask(uint64_t mask)
{
	uint64_t old = 0;

	SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof(mask));
	return old;
}

/* A borrowed ring is freed when the child execs, so its parent must not go on in it. */
static bool needs_ring(void)
{
	if (thread.borrower && thread.borrower != SYSCALL(SYS_getpid))
		return true;
	return !thread.ring && !thread.ringless;
}

static void claim_ring_undisturbed(struct session *session)
{
	uint64_t mask = set_signal_mask(UINT64_MAX);

	if (needs_ring())
		claim_ring(session);
	set_signal_mask(mask);
}

void atrace_rt_forked(void)
{
	uint64_t mask = set_signal_mask(UINT64_MAX);
	uint32_t pid = SYSCALL(SYS_getpid);

	if (process.owner != pid) {
		forget_ring();
		process.pid = 0;
		process.owner = pid;
	}
	set_signal_mask(mask);
}

/* The limit moves in steps, so that the launcher is woken well before the ring is full. */
static bool raise_limit(struct session *session, uint64_t tail)
{
	uint64_t size = atrace_rt_thread.mask + 1, head = atrace_rt_thread.head;
	uint64_t limit = tail + size - RING_SLACK_BYTES;

	if (head >= tail + size / 8)
		doorbell_ring(session);
	if (head >= limit)
		return false;
	/* With no limit every event comes here, and so will the parent's first. */
	if (!thread.borrower)
		atrace_rt_thread.limit = head + size / 8 < limit ? head + size / 8 : limit;
	return true;
}

static bool find_room(struct session *session, struct ring *ring)
{
	for (int naps = 0; !is_over(session); naps++) {
		uint64_t tail = __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);

		if (raise_limit(session, tail))
			return true;
		if (naps && !ring->foreign && SYSCALL(SYS_kill, session->launcher) == -ESRCH)
			__atomic_fetch_or(&session->paused, PAUSED_FOR_GOOD, __ATOMIC_RELAXED);
		if (naps == PATIENCE_NAPS)
			thread.gave_up_at = tail + 1;
		if (thread.gave_up_at == tail + 1)
			break;
		__atomic_store_n(&ring->stalled_at, atrace_rt_thread.head, __ATOMIC_RELEASE);
		__atomic_store_n(&ring->waiting, 1, __ATOMIC_SEQ_CST);
		nap(&ring->tail, tail);
	}
	return false;
}

bool atrace_rt_refill(void)
{
	struct session *session = thread.session ?: process.session;

	if (!session || is_over(session))
		return false;
	if (needs_ring())
		claim_ring_undisturbed(session);
	if (thread.ring && find_room(session, thread.ring))
		return true;
	__atomic_add_fetch(thread.ring ? &thread.ring->lost : &session->lost, 1, __ATOMIC_RELAXED);
	return false;
}
