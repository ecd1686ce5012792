// SPDX-License-Identifier: MIT
/*
 * Sources that block.
 *
 * The sampling thread writes the time into a source's gate before it goes in,
 * and swaps it back when it comes out. To abandon the sample, another thread
 * swaps that same time for RT_DETACHED, so exactly one of the two wins. A thread
 * that loses touches the instance only under its lock, through a reference that
 * the winner took for it, and then jumps out of the generated code.
 *
 * From then on the source is read by a thread of its own, one read at a time,
 * and samples take the latest answer without waiting.
 */
#include <time.h>

#include "source.h"

/* A read this short puts the source back on the sampling thread. */
#define QUICK_NS (20 * RT_MILLISECOND)
/* A read this long was a hang: its answer is dropped and the next one put off. */
#define HUNG_NS (5 * RT_SECOND)
#define MAX_BACKOFF_NS (60 * RT_SECOND)

struct rt_slow {
	struct asimov_instance *instance;
	size_t size;
	uint64_t started_ns; /* of the read in progress, or the last */
	uint64_t asked_ns; /* the same moment on the host's clock */
	uint64_t duration_ns;
	uint64_t backoff_ns;
	uint64_t answered_ns; /* asked_ns of the answer */
	ssize_t length; /* -EINPROGRESS while there is no answer */
	char *data;
};

uint64_t rt_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * RT_SECOND + now.tv_nsec;
}

void rt_free_slow(struct rt_slow *slow)
{
	if (slow)
		free(slow->data);
	free(slow);
}

static void back_off(struct rt_slow *slow)
{
	slow->length = -EINPROGRESS;
	slow->backoff_ns = slow->backoff_ns ? 2 * slow->backoff_ns : RT_SECOND;
	if (slow->backoff_ns > MAX_BACKOFF_NS)
		slow->backoff_ns = MAX_BACKOFF_NS;
}

/* Hands over the answer of a detached read, and gives up its reference. */
static void finish_detached(struct asimov_instance *instance, struct rt_source *source,
			    const char *buffer, ssize_t length)
{
	char *copy = length >= 0 ? malloc(length + 1) : NULL;
	struct rt_slow *slow;

	rt_close(source);
	pthread_mutex_lock(&instance->lock);
	slow = source->slow;
	free(slow->data);
	slow->data = copy ? memcpy(copy, buffer, length) : NULL;
	slow->length = length >= 0 && !copy ? -ENOMEM : length;
	slow->answered_ns = slow->asked_ns ?: slow->started_ns;
	slow->duration_ns = rt_clock() - slow->started_ns;
	if (slow->duration_ns > HUNG_NS)
		back_off(slow);
	else
		slow->backoff_ns = 0;
	source->gate = RT_IDLE;
	pthread_mutex_unlock(&instance->lock);
	rt_instance_put(instance);
}

ssize_t rt_fetch_guarded(struct asimov_context *c, struct rt_source *source, char *buffer,
			 size_t size)
{
	struct asimov_instance *instance = c->instance;
	uint64_t entered = rt_clock();
	ssize_t length;

	atomic_store_explicit(&instance->waiting, source, memory_order_release);
	atomic_store_explicit(&source->gate, entered, memory_order_release);
	length = source->class->fetch(instance, source, buffer, size);
	if (atomic_compare_exchange_strong(&source->gate, &entered, RT_IDLE))
		return length;
	finish_detached(instance, source, buffer, length);
	longjmp(c->escape, RT_ABANDONED);
}

static bool detach(struct asimov_instance *instance, struct rt_source *source, uint64_t limit_ns)
{
	uint64_t entered = source->gate;
	struct rt_slow *slow;

	if (entered <= RT_DETACHED || rt_clock() - entered <= limit_ns)
		return false;
	slow = malloc(sizeof(*slow));
	if (!slow || !atomic_compare_exchange_strong(&source->gate, &entered, RT_DETACHED)) {
		free(slow);
		return false;
	}
	*slow = (struct rt_slow){ .instance = instance,
				  .started_ns = entered,
				  .asked_ns = instance->now_ns,
				  .length = -EINPROGRESS };
	source->slow = slow;
	instance->references++;
	return true;
}

bool asimov_instance_abandon(struct asimov_instance *instance, uint64_t limit_ns)
{
	struct rt_source *source;
	bool abandoned;

	pthread_mutex_lock(&instance->lock);
	source = instance->waiting;
	abandoned = source && detach(instance, source, limit_ns);
	pthread_mutex_unlock(&instance->lock);
	return abandoned;
}

static void *read_in_background(void *argument)
{
	struct rt_source *source = argument;
	struct asimov_instance *instance = source->slow->instance;
	size_t size = source->slow->size;
	char *buffer = malloc(size);

	finish_detached(instance, source, buffer,
			buffer ? source->class->fetch(instance, source, buffer, size) : -ENOMEM);
	free(buffer);
	return NULL;
}

static void start_read(struct asimov_context *c, struct rt_source *source, size_t size)
{
	struct rt_slow *slow = source->slow;
	pthread_t thread;

	slow->size = size;
	slow->started_ns = rt_clock();
	slow->asked_ns = c->now_ns;
	source->keep_open = false;
	if (pthread_create(&thread, NULL, read_in_background, source)) {
		back_off(slow);
		return;
	}
	/* The thread needs the lock that we hold before it can finish. */
	pthread_detach(thread);
	source->gate = RT_DETACHED;
	c->instance->references++;
}

static ssize_t take_answer(struct rt_source *source, char *buffer)
{
	struct rt_slow *slow = source->slow;
	uint64_t patience_ns = 2 * slow->duration_ns + RT_SECOND;
	ssize_t length;

	if (source->gate == RT_DETACHED && rt_clock() - slow->started_ns > patience_ns)
		slow->length = -EINPROGRESS;
	length = slow->length;
	if (length >= 0) {
		memcpy(buffer, slow->data, length);
		source->read_ns = slow->answered_ns;
	} else if (length == -ENOBUFS) {
		slow->length = -EINPROGRESS;
	}
	return length;
}

/* Returns false if the source is quick again, and the caller is to read it. */
bool rt_fetch_slow(struct asimov_context *c, struct rt_source *source, char *buffer, size_t size,
		   ssize_t *length)
{
	struct rt_slow *slow = source->slow;
	bool idle;

	pthread_mutex_lock(&c->instance->lock);
	idle = source->gate == RT_IDLE;
	if (idle && slow->duration_ns < QUICK_NS) {
		rt_free_slow(slow);
		source->slow = NULL;
	} else {
		*length = take_answer(source, buffer);
		if (idle && *length != -ENOBUFS &&
		    rt_clock() - slow->started_ns >= slow->duration_ns + slow->backoff_ns)
			start_read(c, source, size);
	}
	pthread_mutex_unlock(&c->instance->lock);
	return source->slow;
}
