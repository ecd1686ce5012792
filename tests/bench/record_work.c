// SPDX-License-Identifier: MIT
/*
 * record_work regions COUNT      user regions around nothing
 * record_work floor COUNT FILE   the least that any tracer must do for them
 * record_work compute COUNT      steady arithmetic below 30 calls; prints its CPU microseconds
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "atrace/runtime/atrace.h"

#define BUFFER_EVENTS 16384
#define DEPTH 30

struct event {
	uint64_t time, what;
};

static inline uint64_t read_clock(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_nsec;
#endif
}

static int write_floor(long count, const char *path)
{
	static struct event events[BUFFER_EVENTS];
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	for (long done = 0; done < count; done += BUFFER_EVENTS / 2) {
		for (int i = 0; i < BUFFER_EVENTS; i++)
			events[i] = (struct event){ read_clock(), i & 1 };
		if (write(fd, events, sizeof(events)) != sizeof(events))
			return EXIT_FAILURE;
	}
	return close(fd);
}

__attribute__((noinline)) static uint64_t compute(long count, int depth)
{
	volatile uint64_t locals[32] = { 3 };
	uint64_t value = locals[0];

	if (depth)
		return compute(count, depth - 1) + locals[1];
	for (long i = 0; i < count; i++)
		value = value * value + 1;
	return value;
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (argc == 4)
		return write_floor(count, argv[3]);
	if (argc == 3 && strcmp(argv[1], "compute") == 0)
		return !compute(count, DEPTH) || printf("%ld\n", (long)clock()) < 0;
	for (long i = 0; i < count; i++) {
		atrace_region_begin("a region of usual name");
		atrace_region_end();
	}
	return 0;
}
