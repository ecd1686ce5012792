// SPDX-License-Identifier: MIT
#include "pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/clock.h"

#define HELD_UP_MS 5
#define SUPERVISE_RUNNING_MS 50
#define ABANDON_AFTER_NS (500 * NSEC_PER_MSEC)
/* Beside the slow reads that call for more, a new thread costs nothing; an idle one, its stack. */
#define MAX_IDLE_RUNNERS 1
/* Room for a vendor's library; and at this size glibc keeps only two stacks of ended threads. */
#define RUNNER_STACK_SIZE (16 << 20)
/* Results wait for the end of the round, or until there are this many bytes. */
#define BATCH_SIZE 32768

TAILQ_HEAD(job_list, job);

static struct {
	pthread_mutex_t lock;
	pthread_cond_t work;
	struct channel *channel;
	int64_t clock_offset_ns;
	struct job_list all, queued, running;
	unsigned int runners; /* the abandoned ones included */
	unsigned int idle_runners;
} pool = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.work = PTHREAD_COND_INITIALIZER,
	.all = TAILQ_HEAD_INITIALIZER(pool.all),
	.queued = TAILQ_HEAD_INITIALIZER(pool.queued),
	.running = TAILQ_HEAD_INITIALIZER(pool.running),
};

void pool_init(struct channel *channel)
{
	pool.channel = channel;
	pool.clock_offset_ns = clock_namespace_offset_ns();
}

static void flush_locked(void)
{
	/* The sampler has gone, or would never see a whole message again. */
	if (channel_flush(pool.channel))
		_exit(EXIT_FAILURE);
}

static void set_state_locked(struct job *job, enum job_state state)
{
	struct job_list *lists[] = { [JOB_QUEUED] = &pool.queued, [JOB_RUNNING] = &pool.running };

	if (job->state != JOB_IDLE)
		TAILQ_REMOVE(lists[job->state], job, state_link);
	job->state = state;
	if (state != JOB_IDLE)
		TAILQ_INSERT_TAIL(lists[state], job, state_link);
}

/* Drops the lock meanwhile. */
static void run_job_locked(struct job *job)
{
	struct asimov_instance *instance = job->instance;
	uint64_t now = monotonic_ns();
	int abandoned;

	set_state_locked(job, JOB_RUNNING);
	job->started_ns = now;
	job->with_processes = job->processes_due;
	job->processes_due = false;
	asimov_instance_want_processes(instance, job->with_processes);
	pthread_mutex_unlock(&pool.lock);
	abandoned = asimov_instance_sample(instance, now - pool.clock_offset_ns);
	pthread_mutex_lock(&pool.lock);
	if (abandoned)
		return;

	set_state_locked(job, JOB_IDLE);
	if (job->removed)
		job_free(job);
	else
		job_report(job, pool.channel);
	if (TAILQ_EMPTY(&pool.queued) || pool.channel->out.length >= BATCH_SIZE)
		flush_locked();
}

static void *run(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&pool.lock);
	for (;;) {
		while (!TAILQ_EMPTY(&pool.queued))
			run_job_locked(TAILQ_FIRST(&pool.queued));
		if (pool.idle_runners == MAX_IDLE_RUNNERS)
			break;
		pool.idle_runners++;
		pthread_cond_wait(&pool.work, &pool.lock);
		pool.idle_runners--;
	}
	pool.runners--;
	pthread_mutex_unlock(&pool.lock);
	return NULL;
}

/* If no thread can be had, supervision tries again. */
static void add_runner_locked(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, RUNNER_STACK_SIZE);
	if (!pthread_create(&thread, &attributes, run, NULL))
		pool.runners++;
	pthread_attr_destroy(&attributes);
}

/* Doubles the runners at work, or as far as the queue goes, if none is getting through it. */
static void staff_queue_locked(uint64_t now)
{
	struct job *job, *waiting = TAILQ_FIRST(&pool.queued);
	unsigned int held_up = 0;

	TAILQ_FOREACH(job, &pool.running, state_link) {
		if (now < job->started_ns + HELD_UP_MS * NSEC_PER_MSEC / 2)
			return;
		held_up++;
	}
	for (unsigned int i = 0; waiting && (!i || i < held_up); i++) {
		if (i < pool.idle_runners)
			pthread_cond_signal(&pool.work);
		else
			add_runner_locked();
		waiting = TAILQ_NEXT(waiting, state_link);
	}
}

static void abandon_hung_locked(uint64_t now)
{
	for (struct job *job = TAILQ_FIRST(&pool.running), *next; job; job = next) {
		next = TAILQ_NEXT(job, state_link);
		if (now < job->started_ns + ABANDON_AFTER_NS ||
		    !asimov_instance_abandon(job->instance, ABANDON_AFTER_NS))
			continue;
		job->processes_due |= job->with_processes;
		set_state_locked(job, job->removed ? JOB_IDLE : JOB_QUEUED);
		if (job->removed)
			job_free(job);
	}
}

int pool_supervise(void)
{
	uint64_t now = monotonic_ns();
	int due_ms = -1;

	pthread_mutex_lock(&pool.lock);
	abandon_hung_locked(now);
	staff_queue_locked(now);
	flush_locked();
	if (!TAILQ_EMPTY(&pool.queued))
		due_ms = HELD_UP_MS;
	else if (!TAILQ_EMPTY(&pool.running))
		due_ms = SUPERVISE_RUNNING_MS;
	pthread_mutex_unlock(&pool.lock);
	return due_ms;
}

void pool_start_round(bool with_processes)
{
	struct job *job;

	pthread_mutex_lock(&pool.lock);
	TAILQ_FOREACH(job, &pool.all, all_link) {
		job->processes_due |= with_processes && job->description->has_processes;
		if (job->state == JOB_IDLE)
			set_state_locked(job, JOB_QUEUED);
	}
	pthread_mutex_unlock(&pool.lock);
}

void pool_add(struct job *job)
{
	pthread_mutex_lock(&pool.lock);
	TAILQ_INSERT_TAIL(&pool.all, job, all_link);
	pthread_mutex_unlock(&pool.lock);
}

static void remove_locked(struct job *job)
{
	TAILQ_REMOVE(&pool.all, job, all_link);
	job->removed = true;
	if (job->state == JOB_RUNNING)
		return;
	set_state_locked(job, JOB_IDLE);
	job_free(job);
}

void pool_remove(uint32_t slot)
{
	struct message removed = { .type = MESSAGE_REMOVED, .slot = slot };
	struct job *job;

	pthread_mutex_lock(&pool.lock);
	TAILQ_FOREACH(job, &pool.all, all_link) {
		if (job->slot == slot) {
			removed.index =
				job->state != JOB_RUNNING && asimov_instance_close(job->instance);
			remove_locked(job);
			break;
		}
	}
	channel_put(pool.channel, removed, NULL);
	pthread_mutex_unlock(&pool.lock);
}

bool pool_finish(void)
{
	bool quiet;

	pthread_mutex_lock(&pool.lock);
	for (struct job *job = TAILQ_FIRST(&pool.all), *next; job; job = next) {
		next = TAILQ_NEXT(job, all_link);
		remove_locked(job);
	}
	quiet = pool.runners == pool.idle_runners;
	pthread_mutex_unlock(&pool.lock);
	return quiet;
}
