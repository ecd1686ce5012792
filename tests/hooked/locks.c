// SPDX-License-Identifier: MIT
/* The main thread holds each thing until another thread is asleep waiting for it. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static _Atomic pid_t waiter;

static void *take_mutex(void *unused)
{
	waiter = gettid();
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	return unused;
}

static void *take_rwlock(void *unused)
{
	waiter = gettid();
	pthread_rwlock_rdlock(&rwlock);
	pthread_rwlock_unlock(&rwlock);
	return unused;
}

static void *take_semaphore(void *unused)
{
	waiter = gettid();
	sem_wait(&semaphore);
	return unused;
}

static void *wait_for_ever(void *unused)
{
	static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;

	waiter = gettid();
	pthread_mutex_lock(&own);
	pthread_cond_wait(&cond, &own);
	return unused;
}

/* A thread also waits on a futex when its buffer of events is full. */
static int sleeps_on(const void *object)
{
	char path[64], line[256] = "", *rest;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", waiter);
	file = fopen(path, "r");
	if (!file)
		return 0;
	rest = fgets(line, sizeof(line), file);
	fclose(file);
	return rest && strtol(line, &rest, 10) == SYS_futex &&
	       strtoul(rest, NULL, 16) - (unsigned long)object < sizeof(rwlock);
}

static pthread_t start_waiter(void *(*function)(void *), const void *object)
{
	pthread_t thread;

	waiter = 0;
	pthread_create(&thread, NULL, function, NULL);
	while (!sleeps_on(object))
		usleep(1000);
	return thread;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 0; i < 1000; i++) {
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
	pthread_mutex_lock(&mutex);
	thread = start_waiter(take_mutex, &mutex);
	if (argc > 1 && strcmp(argv[1], "die") == 0)
		raise(SIGKILL);
	pthread_mutex_unlock(&mutex);
	pthread_join(thread, NULL);

	pthread_rwlock_wrlock(&rwlock);
	thread = start_waiter(take_rwlock, &rwlock);
	pthread_rwlock_unlock(&rwlock);
	pthread_join(thread, NULL);

	sem_init(&semaphore, 0, 1);
	sem_wait(&semaphore);
	thread = start_waiter(take_semaphore, &semaphore);
	sem_post(&semaphore);
	pthread_join(thread, NULL);

	thread = start_waiter(wait_for_ever, &cond);
	pthread_cancel(thread);
	pthread_join(thread, NULL);

	pthread_mutex_lock(&mutex);
	printf("%d\n", pthread_mutex_timedlock(&mutex, &(struct timespec){ 0 }) == EDEADLK);
	fprintf(stderr, "%d %lu\n", getpid(), (unsigned long)&mutex);
	return 0;
}
