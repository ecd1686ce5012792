/* SPDX-License-Identifier: MIT */
/* A library whose functions use every way of passing arguments and results. */
#ifndef HOOKED_FUNCTIONS_H
#define HOOKED_FUNCTIONS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef double lanes __attribute__((vector_size(32)));

struct huge {
	long values[4096];
};

struct mixed {
	long whole;
	double part;
};

double fn_many(long a, long b, long c, long d, long e, long f, long g, long h, double i, double j,
	       double k, double l, double m, double n, double o, double p, double q);
struct huge fn_huge(struct huge huge);
struct mixed fn_mixed(struct mixed mixed);
__int128 fn_wide(__int128 value);
long double fn_long_double(long double value);
double fn_variadic(int count, ...);
__attribute__((target("avx"))) lanes fn_lanes(lanes a, lanes b);
int fn_errno(void);
int fn_indirect(int value);
void fn_call(void (*callback)(void));
/* Jumps to fn_call(), leaving no frame of its own. */
void fn_tail(void (*callback)(void));

#ifdef __cplusplus
}
#endif

#endif
