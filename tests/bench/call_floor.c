// SPDX-License-Identifier: MIT
/*
 * call_floor N FILE: fib(N), with the least that any tracer must do compiled in. Each call reads the
 * clock twice and stores two events, in a buffer that is written to FILE whenever it is full.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/array.h"

static struct {
	uint64_t time, site;
} events[1 << 16];
static size_t used;
static int file;

static inline uint64_t ticks(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_nsec;
#endif
}

static void flush(void)
{
	if (write(file, events, used * sizeof(*events)) < 0) {
		perror("write");
		exit(EXIT_FAILURE);
	}
	used = 0;
}

static inline void record(uint64_t site)
{
	events[used].time = ticks();
	events[used++].site = site;
	if (__builtin_expect(used == ARRAY_SIZE(events), 0))
		flush();
}

static __attribute__((noinline)) long fib(long n)
{
	record(1);
	n = n < 2 ? n : fib(n - 1) + fib(n - 2);
	record(2);
	return n;
}

int main(int argc, char **argv)
{
	file = argc == 3 ? open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0644) : -1;
	if (file < 0)
		return EXIT_FAILURE;
	printf("%ld\n", fib(strtol(argv[1], NULL, 10)));
	flush();
	return 0;
}
