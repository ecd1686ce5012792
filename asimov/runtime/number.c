// SPDX-License-Identifier: MIT
/*
 * Arithmetic. A number keeps the digits that were read and a power of ten, so
 * changing units loses nothing and only division ever rounds.
 */
#include <math.h>

#include "runtime.h"

#define MAX_EXPONENT 27 /* the last power of ten that a long double holds exactly */
#define TWO_TO_THE_64 18446744073709551616.0L

static const long double powers[MAX_EXPONENT + 1] = {
	1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,	 1e7L,	1e8L,  1e9L,
	1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
	1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L,
};

long double rt_shift(long double number, int exponent)
{
	for (; exponent > MAX_EXPONENT; exponent -= MAX_EXPONENT)
		number *= powers[MAX_EXPONENT];
	for (; exponent < -MAX_EXPONENT; exponent += MAX_EXPONENT)
		number /= powers[MAX_EXPONENT];
	return exponent >= 0 ? number * powers[exponent] : number / powers[-exponent];
}

static struct asimov_value checked(long double number, int exponent)
{
	if (abs(exponent) > MAX_EXPONENT) {
		number = rt_shift(number, exponent);
		exponent = 0;
	}
	if (!isfinite(number))
		return rt_error(ASICMON_REASON_OUT_OF_RANGE, "a number is too large");
	return rt_decimal(number, exponent);
}

static struct asimov_value division_by_zero(void)
{
	return rt_error(ASICMON_REASON_DIVISION_BY_ZERO, "division by zero");
}

/* Gives both the smaller exponent. */
static void align(struct asimov_value *a, struct asimov_value *b)
{
	struct asimov_value *coarse = a->exponent > b->exponent ? a : b;
	struct asimov_value *fine = coarse == a ? b : a;

	coarse->number = rt_shift(coarse->number, coarse->exponent - fine->exponent);
	coarse->exponent = fine->exponent;
}

int rt_compare(struct asimov_value a, struct asimov_value b)
{
	align(&a, &b);
	return (a.number > b.number) - (a.number < b.number);
}

bool rt_equal(struct asimov_value a, struct asimov_value b)
{
	if (a.kind != b.kind || rt_is_missing(a))
		return false;
	if (a.kind == ASIMOV_NUMBER)
		return !rt_compare(a, b);
	if (a.length != b.length)
		return false;
	if (a.kind == ASIMOV_TEXT)
		return !memcmp(a.text, b.text, a.length);
	for (uint32_t i = 0; i < a.length; i++)
		if (!rt_equal(a.items[i], b.items[i]))
			return false;
	return true;
}

struct asimov_value rt_add(struct asimov_value a, struct asimov_value b)
{
	align(&a, &b);
	return checked(a.number + b.number, a.exponent);
}

struct asimov_value rt_subtract(struct asimov_value a, struct asimov_value b)
{
	b.number = -b.number;
	return rt_add(a, b);
}

struct asimov_value rt_divide(struct asimov_value a, struct asimov_value b)
{
	if (b.number == 0)
		return division_by_zero();
	return checked(a.number / b.number, a.exponent - b.exponent);
}

bool rt_to_unsigned(struct asimov_value value, uint64_t *result)
{
	long double real = rt_real(value);

	if (!(real >= 0 && real < TWO_TO_THE_64))
		return false;
	*result = (uint64_t)real;
	return *result == real;
}

RT_OP(add)
{
	return rt_add(arg[0], arg[1]);
}

RT_OP(subtract)
{
	return rt_subtract(arg[0], arg[1]);
}

RT_OP(multiply)
{
	return checked(arg[0].number * arg[1].number, arg[0].exponent + arg[1].exponent);
}

RT_OP(divide)
{
	return rt_divide(arg[0], arg[1]);
}

/* The remainder has the sign of the divisor, as in Python. */
static long double floored_remainder(long double a, long double b)
{
	long double rest = fmodl(a, b);

	return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

RT_OP(floor_divide)
{
	struct asimov_value a = arg[0], b = arg[1];

	if (b.number == 0)
		return division_by_zero();
	align(&a, &b);
	return checked(roundl((a.number - floored_remainder(a.number, b.number)) / b.number), 0);
}

RT_OP(modulo)
{
	struct asimov_value a = arg[0], b = arg[1];

	if (b.number == 0)
		return division_by_zero();
	align(&a, &b);
	return checked(floored_remainder(a.number, b.number), a.exponent);
}

RT_OP(negate)
{
	return rt_decimal(-arg[0].number, arg[0].exponent);
}

RT_OP(abs)
{
	return rt_decimal(fabsl(arg[0].number), arg[0].exponent);
}

RT_OP(floor)
{
	return rt_number(floorl(rt_real(arg[0])));
}

RT_OP(round)
{
	return rt_number(roundl(rt_real(arg[0])));
}

/* Like a product, but it also takes a list. */
RT_OP(scale)
{
	if (arg[0].kind == ASIMOV_LIST)
		return rt_map(c, arg, rt_op_scale);
	return rt_op_multiply(c, arg);
}

RT_OP(unscale)
{
	if (arg[0].kind == ASIMOV_LIST)
		return rt_map(c, arg, rt_op_unscale);
	return rt_divide(arg[0], arg[1]);
}

/* The value, the sentinel, and what to call the value. */
RT_OP(unless)
{
	if (arg[0].kind == ASIMOV_LIST)
		return rt_map(c, arg, rt_op_unless);
	if (!rt_equal(arg[0], arg[1]))
		return arg[0];
	return rt_fail(ASICMON_STATUS_UNSUPPORTED, arg[2], "holds the mark for no value");
}

#define BIT_OP(name, expression) \
	RT_OP(name) \
	{ \
		uint64_t a, b; \
\
		if (!rt_to_unsigned(arg[0], &a) || !rt_to_unsigned(arg[1], &b)) \
			return rt_error(ASICMON_REASON_OUT_OF_RANGE, \
					"bit operations need whole numbers from 0 to 2^64 - 1"); \
		return rt_number(expression); \
	}

BIT_OP(bit_and, (a & b))
BIT_OP(bit_or, (a | b))
BIT_OP(bit_xor, (a ^ b))
BIT_OP(shift_left, (b < 64 ? a << b : 0))
BIT_OP(shift_right, (b < 64 ? a >> b : 0))

#define TEST_OP(name, expression) \
	RT_OP(name) \
	{ \
		return rt_number(expression); \
	}

TEST_OP(equal, rt_equal(arg[0], arg[1]))
TEST_OP(not_equal, !rt_equal(arg[0], arg[1]))
TEST_OP(less, rt_compare(arg[0], arg[1]) < 0)
TEST_OP(less_equal, rt_compare(arg[0], arg[1]) <= 0)
TEST_OP(greater, rt_compare(arg[0], arg[1]) > 0)
TEST_OP(greater_equal, rt_compare(arg[0], arg[1]) >= 0)
TEST_OP(invert, !rt_is_true(arg[0]))
