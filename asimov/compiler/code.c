// SPDX-License-Identifier: MIT
/* Building checked code, and the conversions that are made silently. */
#include <math.h>

#include "program.h"

#define DAY_MS (24 * 3600 * 1000)

struct code *new_code(enum code_kind kind, const struct type *type, struct span at)
{
	struct code *code = NEW(struct code);

	if (++program->code_count > MAX_OPERATIONS)
		fatal_at(at, "a device has at most %d operations, with its functions expanded",
			 MAX_OPERATIONS);
	*code = (struct code){ .kind = kind, .type = type, .at = at, .id = program->code_count };
	return code;
}

struct code *number_code(long double number, int exponent, const struct type *type, struct span at)
{
	struct code *code = new_code(C_NUMBER, type, at);

	code->number = number;
	code->exponent = exponent;
	return code;
}

struct code *integer_code(long double number, struct span at)
{
	return number_code(number, 0, &count_type, at);
}

struct code *text_code(const char *text, struct span at)
{
	struct code *code = new_code(C_TEXT, &text_type, at);

	code->text = text;
	code->length = strlen(text);
	return code;
}

struct code *missing_code(enum asicmon_status status, const char *why, struct span at)
{
	return apply_code(OP_fail, &any_type, at, integer_code(status, at), text_code(why, at),
			  NULL);
}

/* Stands in for what was reported as wrong. */
struct code *invalid_code(struct span at)
{
	return new_code(C_SKIPPED, &any_type, at);
}

struct code *apply_code(enum asimov_op op, const struct type *type, struct span at, struct code *a,
			struct code *b, struct code *c)
{
	struct code *code = new_code(C_APPLY, type, at);

	code->op = op;
	code->a = a;
	if (b)
		a->next = b;
	if (b && c)
		b->next = c;
	return code;
}

struct code *add_argument(struct code *code, struct code *argument)
{
	APPEND(code->a, argument);
	return code;
}

/* A number that is known only once every definition is. */
struct code *slot_code(enum code_kind kind, struct definition *definition, struct span at)
{
	struct code *code = new_code(kind, &count_type, at);

	code->definition = definition;
	return code;
}

struct code *retyped(struct code *code, const struct type *type)
{
	code->type = type;
	return code;
}

/* Words, alone or in lists, become numbers; all else stays. */
static struct code *parse_words(struct code *code)
{
	const struct type *type = code->type;

	if (type->kind == T_WORD)
		return apply_code(OP_to_number, &count_type, code->at, code, NULL, NULL);
	if (type->kind == T_LIST && type->item->kind == T_WORD)
		return apply_code(OP_to_number, list_of(&count_type), code->at, code, NULL, NULL);
	return code;
}

static bool holds_numbers(const struct type *type)
{
	return (type->kind == T_LIST ? type->item : type)->kind == T_NUMBER;
}

struct code *to_number(struct code *code)
{
	code = parse_words(code);
	if (code->type->kind == T_NUMBER || code->type->kind == T_ANY)
		return code;
	error_at(code->at, "a number is needed here, not %s", describe_type(code->type));
	if (code->type->kind == T_TEXT)
		hint("read() gives the number in a file, and number() the first in a text");
	else if (code->type->kind == T_LIST)
		hint("max(), sum() and mean() make one number of a list");
	return invalid_code(code->at);
}

/* Reports an error unless @code fits @type. */
struct code *convert(struct code *code, const struct type *type)
{
	if (holds_numbers(type))
		code = parse_words(code);
	if (common_type(code->type, type))
		return code;
	error_at(code->at, "expected %s, but this is %s", describe_type(type),
		 describe_type(code->type));
	if (type->kind == T_TRUTH && code->type->kind == T_NUMBER)
		hint("compare it, as in 'x != 0'");
	else if (type->kind == T_TEXT && code->type->kind == T_NUMBER)
		hint("str() makes text of a number");
	else if (type->kind == T_NUMBER && is_plain(code->type))
		hint("give it a unit, as in '10 s' or 'x as bytes'");
	return invalid_code(code->at);
}

/* Returns whether the two have a common type, once a word beside a number is one. */
bool unify(struct code **a, struct code **b)
{
	if (holds_numbers((*a)->type))
		*b = parse_words(*b);
	if (holds_numbers((*b)->type))
		*a = parse_words(*a);
	return common_type((*a)->type, (*b)->type);
}

static struct code **skip(struct code **link, unsigned int count)
{
	while (*link && count--)
		link = &(*link)->next;
	return link;
}

/* The common type of every @stride-th item of a chain. */
const struct type *unify_all(struct code **first, unsigned int stride, const char *what)
{
	const struct type *common = &any_type;
	bool numbers = false;

	for (struct code **link = first; *link; link = skip(link, stride))
		numbers |= holds_numbers((*link)->type);
	for (struct code **link = first; *link; link = skip(link, stride)) {
		struct code *rest = (*link)->next;
		const struct type *both;

		(*link)->next = NULL;
		if (numbers)
			*link = parse_words(*link);
		(*link)->next = rest;
		both = common_type(common, (*link)->type);
		if (!both) {
			error_at((*link)->at, "%s must be alike, but this is %s after %s", what,
				 describe_type((*link)->type), describe_type(common));
			return &any_type;
		}
		common = both;
	}
	return common;
}

static bool fold(enum asimov_op op, long double a, long double b, long double *value)
{
	bool bits =
		a >= 0 && a < 0x1p64L && b >= 0 && b < 0x1p64L && a == floorl(a) && b == floorl(b);

	if (op == OP_add)
		*value = a + b;
	else if (op == OP_subtract)
		*value = a - b;
	else if (op == OP_multiply || op == OP_scale)
		*value = a * b;
	else if (op == OP_divide && b != 0)
		*value = a / b;
	else if (op == OP_bit_or && bits)
		*value = (uint64_t)a | (uint64_t)b;
	else if (op == OP_shift_left && bits && b < 64)
		*value = (uint64_t)a << (uint64_t)b;
	else
		return false;
	return true;
}

static bool constant_within(const struct code *code, long double *value, unsigned int *budget)
{
	long double a, b;

	if (!*budget)
		return false;
	--*budget;
	if (code->kind == C_NUMBER) {
		*value = code->exponent < 0 ? code->number / powl(10, -code->exponent) :
					      code->number * powl(10, code->exponent);
		return true;
	}
	if (code->kind == C_GET)
		return constant_within(code->definition->code, value, budget);
	return code->kind == C_APPLY && code->a && code->a->next &&
	       constant_within(code->a, &a, budget) && constant_within(code->a->next, &b, budget) &&
	       fold(code->op, a, b, value);
}

/* For what must be known before the spec runs: periods, offsets, sizes. */
bool constant_value(const struct code *code, long double *value)
{
	unsigned int budget = 256;

	return constant_within(code, value, &budget);
}

bool constant_integer(const struct node *node, long double low, long double high,
		      long double *value)
{
	struct environment env = { .scope = &program->scope, .definition = NEW(struct definition) };
	struct code *code = check_as(node, &env, &count_type);

	if (constant_value(code, value) && *value >= low && *value <= high &&
	    *value == floorl(*value))
		return true;
	if (code->kind != C_SKIPPED)
		error_at(node->at, "this must be a fixed whole number from %.0Lf to %.0Lf", low,
			 high);
	*value = low;
	return false;
}

uint32_t constant_duration_ms(const struct node *node, const struct environment *env)
{
	struct code *code = check_as(node, env, &seconds_type);
	long double seconds;

	if (code->kind == C_SKIPPED)
		return 1;
	if (constant_value(code, &seconds) && seconds * 1000 > 0.999L && seconds * 1000 <= DAY_MS)
		return (uint32_t)roundl(seconds * 1000);
	error_at(node->at, "this must be a fixed time from 1 ms to 24 hours");
	return 1;
}
