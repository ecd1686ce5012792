// SPDX-License-Identifier: MIT
/*
 * Preloaded over the C library's locks and waits. A lock that is free costs one more call and
 * records nothing. A wait is recorded as it begins, so that a deadlock shows.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>

#include "atrace/hooks/hook.h"

/* In glibc's __kind: robust and priority-inheriting mutexes keep a thread id in __lock. */
#define MUTEX_HOLDS_TID (16 | 32)

/* Not HOOK_NEXT(): an allocator may take a lock, and this must not allocate. */
#define REAL(name) \
	({ \
		static typeof(name) *real_; \
		real_ ?: (real_ = find_real(#name)); \
	})

/* Runs @call as a slice, which ends even if the thread is cancelled. */
#define WAIT(name, category, object, holder, call) \
	({ \
		uint32_t label_of_wait_ = RT_LABEL(LABEL_FUNCTION, category, #name); \
		int result_; \
		begin_wait(label_of_wait_, object, holder); \
		pthread_cleanup_push(end_wait, &label_of_wait_); \
		result_ = call; \
		pthread_cleanup_pop(true); \
		result_; \
	})

#define DEFINE_LOCK(name, try, holder, parameters, ...) \
	EXPORT int name parameters \
	{ \
		int result = try(lock); \
		if (result != EBUSY) \
			return result; \
		return WAIT(name, "lock", lock, holder, REAL(name)(__VA_ARGS__)); \
	}

#define DEFINE_WAIT(name, object, parameters, ...) \
	EXPORT int name parameters \
	{ \
		return WAIT(name, "wait", object, 0, REAL(name)(__VA_ARGS__)); \
	}

/* Taking the semaphore with sem_trywait() would skip a cancellation point. */
#define DEFINE_SEMAPHORE_WAIT(name, parameters, ...) \
	EXPORT int name parameters \
	{ \
		int value = 0; \
		if (sem_getvalue(sem, &value) || value > 0) \
			return REAL(name)(__VA_ARGS__); \
		return WAIT(name, "wait", sem, 0, REAL(name)(__VA_ARGS__)); \
	}

#define PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define OWNER PEEK(lock->__data.__owner)
#define WRITER PEEK(lock->__data.__cur_writer)

static void *find_real(const char *name)
{
	/* Before 2.36, dlsym() gave the oldest version, and x86 has two of these. */
	bool has_two =
		!strcmp(name, "pthread_cond_wait") || !strcmp(name, "pthread_cond_timedwait");

	return (has_two ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : NULL) ?: dlsym(RTLD_NEXT, name);
}

static void begin_wait(uint32_t label, const volatile void *object, int holder)
{
	const struct event_arg args[] = {
		RT_NUMBER("lock", (intptr_t)object),
		RT_NUMBER("holder", holder),
	};

	EMIT(.type = EVENT_BEGIN, .label = label, .args = args,
	     .arg_count = !!object + (holder > 0 && holder <= FUTEX_TID_MASK));
}

static void end_wait(void *label)
{
	atrace_rt_end(*(const uint32_t *)label);
}

DEFINE_LOCK(pthread_mutex_lock, pthread_mutex_trylock, OWNER, (pthread_mutex_t * lock), lock)
DEFINE_LOCK(pthread_mutex_timedlock, pthread_mutex_trylock, OWNER,
	    (pthread_mutex_t * lock, const struct timespec *until), lock, until)
DEFINE_LOCK(pthread_mutex_clocklock, pthread_mutex_trylock, OWNER,
	    (pthread_mutex_t * lock, clockid_t clock, const struct timespec *until), lock, clock,
	    until)
DEFINE_LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, WRITER, (pthread_rwlock_t * lock),
	    lock)
DEFINE_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_tryrdlock, WRITER,
	    (pthread_rwlock_t * lock, const struct timespec *until), lock, until)
DEFINE_LOCK(pthread_rwlock_clockrdlock, pthread_rwlock_tryrdlock, WRITER,
	    (pthread_rwlock_t * lock, clockid_t clock, const struct timespec *until), lock, clock,
	    until)
DEFINE_LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, WRITER, (pthread_rwlock_t * lock),
	    lock)
DEFINE_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_trywrlock, WRITER,
	    (pthread_rwlock_t * lock, const struct timespec *until), lock, until)
DEFINE_LOCK(pthread_rwlock_clockwrlock, pthread_rwlock_trywrlock, WRITER,
	    (pthread_rwlock_t * lock, clockid_t clock, const struct timespec *until), lock, clock,
	    until)
DEFINE_LOCK(pthread_spin_lock, pthread_spin_trylock, 0, (pthread_spinlock_t * lock), lock)

DEFINE_WAIT(pthread_cond_wait, cond, (pthread_cond_t * cond, pthread_mutex_t *mutex), cond, mutex)
DEFINE_WAIT(pthread_cond_timedwait, cond,
	    (pthread_cond_t * cond, pthread_mutex_t *mutex, const struct timespec *until), cond,
	    mutex, until)
DEFINE_WAIT(pthread_cond_clockwait, cond,
	    (pthread_cond_t * cond, pthread_mutex_t *mutex, clockid_t clock,
	     const struct timespec *until),
	    cond, mutex, clock, until)
DEFINE_WAIT(pthread_barrier_wait, barrier, (pthread_barrier_t * barrier), barrier)
DEFINE_WAIT(pthread_join, NULL, (pthread_t thread, void **result), thread, result)

DEFINE_SEMAPHORE_WAIT(sem_wait, (sem_t * sem), sem)
DEFINE_SEMAPHORE_WAIT(sem_timedwait, (sem_t * sem, const struct timespec *until), sem, until)
DEFINE_SEMAPHORE_WAIT(sem_clockwait, (sem_t * sem, clockid_t clock, const struct timespec *until),
		      sem, clock, until)

static bool may_have_waiters(pthread_mutex_t *mutex)
{
	unsigned int word = PEEK(mutex->__data.__lock);

	return PEEK(mutex->__data.__kind) & MUTEX_HOLDS_TID ? word & FUTEX_WAITERS : word > 1;
}

/* Of those who held a mutex during a wait, the last to unlock it handed it over. */
EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	uint32_t label;
	int result;

	if (!may_have_waiters(mutex))
		return REAL(pthread_mutex_unlock)(mutex);
	label = RT_LABEL(LABEL_FUNCTION, "unlock", "pthread_mutex_unlock");
	begin_wait(label, mutex, 0);
	result = REAL(pthread_mutex_unlock)(mutex);
	atrace_rt_end(label);
	return result;
}
