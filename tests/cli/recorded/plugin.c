// SPDX-License-Identifier: MIT
/* A library for sampled.c to load, whose busy function has a C++ name. */
#include <time.h>

void grind(long ms) __asm__("_ZN4mill5grindEl");
void plugin(long ms);

__attribute__((noinline)) void grind(long ms)
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;) {
		for (volatile int i = 0; i < 500000; i++)
			;
	}
}

void plugin(long ms)
{
	grind(ms);
	__asm__ volatile("");
}
