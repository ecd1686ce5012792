// SPDX-License-Identifier: MIT
/* Spends its time in known places, in the way that its first argument names. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The barrier keeps a last call from becoming a jump. */
#define FRAME __attribute__((noinline, noclone)) static
#define STAY() __asm__ volatile("" : : : "memory")

/* In turns, so that a disturbance falls on all three. */
#define ROUNDS 5

static long milliseconds;

static long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void spin(long ms)
{
	for (long end = cpu_us() + 1000 * ms; cpu_us() < end;) {
		for (volatile int i = 0; i < 200000; i++)
			;
	}
}

FRAME void sixty(void)
{
	spin(milliseconds * 6 / 10 / ROUNDS);
}

FRAME void thirty(void)
{
	spin(milliseconds * 3 / 10 / ROUNDS);
}

FRAME void ten(void)
{
	spin(milliseconds / 10 / ROUNDS);
}

/* Its size is known only at run time, so its frame is found through rbp. */
FRAME void sleeper(size_t bytes)
{
	char *volatile scratch = memset(alloca(bytes), 0, bytes);

	if (poll(NULL, 0, milliseconds) || *scratch)
		exit(errno);
}

FRAME void split(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		sixty();
		thirty();
		ten();
	}
	sleeper(milliseconds);
	STAY();
}

FRAME void in_handler(int number)
{
	spin(milliseconds + !number);
}

FRAME void interrupted(void)
{
	signal(SIGUSR1, in_handler);
	raise(SIGUSR1);
	STAY();
}

FRAME void recurse(int depth)
{
	volatile char ballast[200] = "";

	if (depth)
		recurse(depth - 1 + ballast[0]);
	else
		spin(milliseconds);
	STAY();
}

FRAME void *in_thread(void *result)
{
	spin(milliseconds);
	return result;
}

FRAME void in_child(void)
{
	spin(milliseconds);
}

FRAME void spread(char **argv)
{
	void (*plugin)(long) = dlsym(dlopen(argv[3], RTLD_NOW), "plugin");
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0) {
		in_child();
		_exit(0);
	}
	wait(NULL);
	plugin(milliseconds);
	execl(argv[0], argv[0], "signal", argv[2], NULL);
}

FRAME void *busy(void *result)
{
	for (;;)
		spin(1000);
	return result;
}

FRAME void serve(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, busy, NULL);
	puts("ready");
	fflush(stdout);
	getchar();
	STAY();
}

int main(int argc, char **argv)
{
	milliseconds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	if (strcmp(argv[1], "split") == 0)
		split();
	else if (strcmp(argv[1], "signal") == 0)
		interrupted();
	else if (strcmp(argv[1], "deep") == 0)
		recurse(150);
	else if (strcmp(argv[1], "spread") == 0)
		spread(argv);
	else
		serve();
	return 0;
}
