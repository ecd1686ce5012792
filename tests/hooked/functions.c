// SPDX-License-Identifier: MIT
#include "functions.h"

#include <errno.h>
#include <stdarg.h>

double fn_many(long a, long b, long c, long d, long e, long f, long g, long h, double i, double j,
	       double k, double l, double m, double n, double o, double p, double q)
{
	const double all[] = { a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q };
	double sum = 0;

	for (unsigned int at = 0; at < sizeof(all) / sizeof(*all); at++)
		sum = 2 * sum + all[at];
	return sum;
}

struct huge fn_huge(struct huge huge)
{
	huge.values[0] += huge.values[4095];
	return huge;
}

struct mixed fn_mixed(struct mixed mixed)
{
	return (struct mixed){ mixed.whole + 1, mixed.part / 2 };
}

__int128 fn_wide(__int128 value)
{
	return value * value;
}

long double fn_long_double(long double value)
{
	return value / 3;
}

double fn_variadic(int count, ...)
{
	double sum = 0;
	va_list args;

	va_start(args, count);
	while (count--)
		sum = 2 * sum + va_arg(args, double);
	va_end(args);
	return sum;
}

__attribute__((target("avx"))) lanes fn_lanes(lanes a, lanes b)
{
	return a * b;
}

int fn_errno(void)
{
	int before = errno;

	errno = EDOM;
	return before;
}

static int twice(int value)
{
	return 2 * value;
}

__attribute__((used)) static int (*choose_indirect(void))(int)
{
	return twice;
}

int fn_indirect(int value) __attribute__((ifunc("choose_indirect")));

void fn_call(void (*callback)(void))
{
	callback();
	__asm__ volatile("");
}

void fn_tail(void (*callback)(void))
{
	fn_call(callback);
}
