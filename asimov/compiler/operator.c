// SPDX-License-Identifier: MIT
/* The types that operators take and give. This is where units are checked. */
#include "program.h"

struct operation {
	const struct node *node;
	enum asimov_op op;
	struct code *a, *b;
};

static struct code *result(const struct operation *o, const struct type *type)
{
	return apply_code(o->op, type, o->node->at, o->a, o->b, NULL);
}

static struct code *mismatch(const struct operation *o)
{
	error_at(o->node->at, "'%s' cannot join %s and %s", o->node->text,
		 describe_type(o->a->type), describe_type(o->b->type));
	if (o->a->type->kind != o->b->type->kind) {
		if (o->op == OP_concatenate)
			hint("str() makes text of a number");
	} else if (o->a->type->kind == T_NUMBER) {
		hint(is_plain(o->a->type) || is_plain(o->b->type) ?
			     "give the bare number its unit, as in '95 celsius' or 'x as bytes'" :
			     "both sides must measure the same thing");
	}
	return invalid_code(o->node->at);
}

static void need_numbers(struct operation *o)
{
	o->a = to_number(o->a);
	o->b = to_number(o->b);
}

static struct code *check_alike(struct operation *o)
{
	return unify(&o->a, &o->b) ? result(o, common_type(o->a->type, o->b->type)) : mismatch(o);
}

static struct code *check_difference(struct operation *o)
{
	need_numbers(o);
	return check_alike(o);
}

static struct code *check_sum(struct operation *o)
{
	enum type_kind a = o->a->type->kind, b = o->b->type->kind;

	if (a == T_TEXT || b == T_TEXT) {
		o->op = OP_concatenate;
		return common_type(o->a->type, o->b->type) ? result(o, &text_type) : mismatch(o);
	}
	if (a != T_LIST && b != T_LIST)
		return check_difference(o);
	o->op = OP_append;
	return check_alike(o);
}

static struct code *check_product(struct operation *o)
{
	need_numbers(o);
	return result(o, product_type(o->a->type, o->b->type, o->op == OP_multiply ? 1 : -1));
}

static struct code *check_quotient(struct operation *o)
{
	return retyped(check_difference(o), &count_type);
}

static struct code *check_bits(struct operation *o)
{
	o->a = convert(o->a, &count_type);
	o->b = convert(o->b, &count_type);
	return result(o, &count_type);
}

/* In 'load > 90' the number would stand for 9000 percent. */
static void refuse_bare_percentage(const struct code *ratio, const struct code *bare)
{
	long double value;

	if (!is_plain(ratio->type) || ratio->type->flavour != RATIO || !is_plain(bare->type) ||
	    bare->type->flavour != LITERAL || !constant_value(bare, &value) || value <= 1)
		return;
	error_at(bare->at, "a ratio is compared with a bare %Lg, which is %Lg percent", value,
		 value * 100);
	hint("give it a unit, as in '%Lg percent'", value);
}

static struct code *comparison(const struct operation *o, struct code *code)
{
	refuse_bare_percentage(o->a, o->b);
	refuse_bare_percentage(o->b, o->a);
	return retyped(code, &truth_type);
}

static struct code *check_equality(struct operation *o)
{
	return comparison(o, check_alike(o));
}

static struct code *check_order(struct operation *o)
{
	return comparison(o, check_difference(o));
}

static struct code *check_membership(struct operation *o)
{
	const struct type *whole = o->b->type;
	bool map = whole->kind == T_MAP;

	if (whole->kind == T_LIST && whole->item->kind == T_WORD && o->a->type->kind == T_NUMBER) {
		o->b = convert(o->b, list_of(o->a->type));
	} else if (whole->kind == T_LIST || map) {
		o->a = convert(o->a, map ? whole->key : whole->item);
	} else if (whole->kind != T_ANY) {
		o->op = whole->kind == T_TABLE ? OP_in_table : OP_in_text;
		o->a = convert(o->a, &text_type);
		if (whole->kind != T_TABLE)
			o->b = convert(o->b, &text_type);
		return result(o, &truth_type);
	}
	return apply_code(OP_in_list, &truth_type, o->node->at, o->a, o->b,
			  integer_code(map ? 2 : 1, o->node->at));
}

static struct code *short_circuit(const struct operation *o, const struct type *type)
{
	struct code *code = new_code(C_SHORT, type, o->node->at);

	code->op = o->op;
	code->a = o->a;
	code->b = o->b;
	return code;
}

static struct code *check_and(struct operation *o)
{
	o->a = convert(o->a, &truth_type);
	o->b = convert(o->b, &truth_type);
	return short_circuit(o, &truth_type);
}

static struct code *check_or(struct operation *o)
{
	const struct type *type;

	if (!unify(&o->a, &o->b))
		return mismatch(o);
	type = common_type(o->a->type, o->b->type);
	if (type->kind == T_TRUTH)
		o->op = OP_logical_or;
	return short_circuit(o, type);
}

static const struct {
	const char *text;
	enum asimov_op op;
	struct code *(*check)(struct operation *o);
} operators[] = {
	{ "+", OP_add, check_sum },
	{ "-", OP_subtract, check_difference },
	{ "*", OP_multiply, check_product },
	{ "/", OP_divide, check_product },
	{ "//", OP_floor_divide, check_quotient },
	{ "%", OP_modulo, check_difference },
	{ "&", OP_bit_and, check_bits },
	{ "|", OP_bit_or, check_bits },
	{ "^", OP_bit_xor, check_bits },
	{ "<<", OP_shift_left, check_bits },
	{ ">>", OP_shift_right, check_bits },
	{ "==", OP_equal, check_equality },
	{ "!=", OP_not_equal, check_equality },
	{ "<", OP_less, check_order },
	{ "<=", OP_less_equal, check_order },
	{ ">", OP_greater, check_order },
	{ ">=", OP_greater_equal, check_order },
	{ "in", OP_in_list, check_membership },
	{ "and", OP_logical_and, check_and },
	{ "or", OP_either, check_or },
};

struct code *check_binary(const struct node *node, const struct environment *env)
{
	struct operation o = { .node = node };
	size_t i = 0;

	while (i < ARRAY_SIZE(operators) - 1 && !same(operators[i].text, node->text))
		i++;
	o.op = operators[i].op;
	o.a = check(node->a, env);
	o.b = check(node->b, env);
	return operators[i].check(&o);
}

struct code *check_unary(const struct node *node, const struct environment *env)
{
	struct code *operand;

	if (same(node->text, "not"))
		return apply_code(OP_invert, &truth_type, node->at,
				  check_as(node->a, env, &truth_type), NULL, NULL);
	operand = to_number(check(node->a, env));
	if (operand->kind == C_NUMBER)
		return number_code(-operand->number, operand->exponent, operand->type, node->at);
	return apply_code(OP_negate, operand->type, node->at, operand, NULL, NULL);
}
