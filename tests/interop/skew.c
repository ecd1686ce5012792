// SPDX-License-Identifier: MIT
/* A preload that puts the wall clock SKEW_MS ahead, which a time namespace cannot. */
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef SKEW_MS
#define SKEW_MS 0
#endif

/* No monotonic clock gets this far. */
#define YEAR_2001 1000000000

static struct timespec shifted(struct timespec time, long long ms)
{
	long long ns = time.tv_sec * 1000000000LL + time.tv_nsec + ms * 1000000;

	return (struct timespec){ ns / 1000000000, ns % 1000000000 };
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int ret = (int)syscall(SYS_clock_gettime, clock_id, tp);

	if (!ret && clock_id == CLOCK_REALTIME)
		*tp = shifted(*tp, SKEW_MS);
	return ret;
}

/* The kernel takes deadlines on the true clock. */
int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
			   const struct timespec *abstime)
{
	struct timespec deadline = *abstime;

	if (deadline.tv_sec < YEAR_2001)
		return pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &deadline);
	if (deadline.tv_sec < 4LL * YEAR_2001)
		deadline = shifted(deadline, -SKEW_MS);
	return pthread_cond_clockwait(cond, mutex, CLOCK_REALTIME, &deadline);
}
