// SPDX-License-Identifier: MIT
/* Build it with -fno-optimize-sibling-calls, and fib(n) makes 2 * fib(n + 1) - 1 calls. */
#include <stdio.h>
#include <stdlib.h>

long fib(long n);

__attribute__((noinline)) long fib(long n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

int main(int argc, char **argv)
{
	printf("%ld\n", fib(argc > 1 ? strtol(argv[1], NULL, 10) : 30));
	return 0;
}
