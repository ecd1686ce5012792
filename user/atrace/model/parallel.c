// SPDX-License-Identifier: MIT
#include "atrace/model/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/parse.h"

/* Beyond this, the parts of reading that must go in order set the pace. */
#define DEFAULT_MAX_THREADS 8
#define MAX_THREADS 64

struct jobs {
	void (*job)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
};

unsigned int parallel_threads(void)
{
	const char *setting = getenv("ATRACE_THREADS");
	int64_t count;
	cpu_set_t cpus;

	if (setting && parse_integer(setting, 1, MAX_THREADS, &count) == 0)
		return count;
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return DEFAULT_MAX_THREADS;
	return MIN(CPU_COUNT(&cpus), DEFAULT_MAX_THREADS);
}

static void *work(void *argument)
{
	struct jobs *jobs = argument;
	size_t index;

	while ((index = atomic_fetch_add(&jobs->next, 1)) < jobs->count)
		jobs->job(jobs->context, index);
	return NULL;
}

void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context)
{
	struct jobs jobs = { job, context, count, 0 };
	size_t wanted = MIN(parallel_threads(), count), started = 0;
	pthread_t threads[MAX_THREADS];

	/* A thread that cannot start only leaves more for the others. */
	while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, &jobs) == 0)
		started++;
	work(&jobs);
	while (started)
		pthread_join(threads[--started], NULL);
}
