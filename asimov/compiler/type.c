// SPDX-License-Identifier: MIT
/* How types combine, and what errors call them. */
#include <stdlib.h>

#include "layout.h"

#define MAX_POWER 1000

const struct type any_type = { .kind = T_ANY };
const struct type count_type = { .kind = T_NUMBER, .flavour = COUNT };
const struct type ratio_type = { .kind = T_NUMBER, .flavour = RATIO };
const struct type seconds_type = { .kind = T_NUMBER, .dimension = { { [TIME] = 1 } } };
const struct type truth_type = { .kind = T_TRUTH };
const struct type text_type = { .kind = T_TEXT };
const struct type word_type = { .kind = T_WORD };
const struct type table_type = { .kind = T_TABLE };
const struct type handle_type = { .kind = T_HANDLE };

struct type *copy_type(const struct type *type)
{
	return memcpy(NEW(struct type), type, sizeof(*type));
}

const struct type *list_of(const struct type *item)
{
	return copy_type(&(struct type){ .kind = T_LIST, .item = item });
}

bool is_plain(const struct type *type)
{
	return type->kind == T_NUMBER && same_dimension(type->dimension, (struct dimension){ 0 });
}

static bool is_literal(const struct type *type)
{
	return type->flavour == LITERAL || type->flavour == ZERO;
}

static enum flavour product_flavour(const struct type *a, const struct type *b, int sign)
{
	if (!is_plain(a))
		return sign < 0 ? RATIO : COUNT; /* seconds / seconds, per_second * seconds */
	if (is_literal(b))
		return is_literal(a) ? LITERAL : a->flavour;
	if (sign < 0)
		return a->flavour == COUNT && b->flavour == RATIO ? COUNT : RATIO;
	return a->flavour == COUNT ? COUNT : b->flavour;
}

/* Of a * b if @sign is 1, of a / b if it is -1. */
const struct type *product_type(const struct type *a, const struct type *b, int sign)
{
	struct type *product;

	if (a->kind != T_NUMBER || b->kind != T_NUMBER)
		return &any_type;
	product = copy_type(a);
	for (int i = 0; i < BASE_COUNT; i++) {
		product->dimension.power[i] += sign * b->dimension.power[i];
		if (abs(product->dimension.power[i]) > MAX_POWER)
			fatal_at((struct span){ 0 }, "a unit is raised to too high a power");
	}
	product->flavour = is_plain(product) ? product_flavour(a, b, sign) : COUNT;
	product->fractional = sign < 0 || a->fractional || b->fractional || !is_plain(a) ||
			      a->flavour == RATIO || b->flavour == RATIO;
	return product;
}

static const struct type *common_number(const struct type *a, const struct type *b)
{
	struct type *common;

	if (a->flavour == ZERO || b->flavour == ZERO)
		return a->flavour == ZERO ? b : a;
	if (!same_dimension(a->dimension, b->dimension))
		return NULL;
	if (a->flavour != b->flavour && !is_literal(a) && !is_literal(b))
		return NULL;
	common = copy_type(is_literal(a) ? b : a);
	common->fractional = a->fractional || b->fractional;
	return common;
}

static const struct type *common_container(const struct type *a, const struct type *b)
{
	struct type *common = copy_type(a);

	common->item = common_type(a->item, b->item);
	if (a->key)
		common->key = common_type(a->key, b->key);
	return common->item && (common->key || !a->key) ? common : NULL;
}

const struct type *common_type(const struct type *a, const struct type *b)
{
	if (a->kind == T_ANY || b->kind == T_ANY)
		return a->kind == T_ANY ? b : a;
	if ((a->kind == T_WORD && b->kind == T_TEXT) || (a->kind == T_TEXT && b->kind == T_WORD))
		return &text_type;
	if (a->kind != b->kind || a->layout != b->layout)
		return NULL;
	if (a->kind == T_NUMBER)
		return common_number(a, b);
	return a->item ? common_container(a, b) : a;
}

static const char *describe_number(const struct type *type)
{
	int exponent;

	if (is_plain(type))
		return type->flavour == RATIO ? "a ratio" : "a number without a unit";
	return published_unit(type, &exponent) ?: describe_dimension(type->dimension);
}

const char *describe_type(const struct type *type)
{
	static const char *const names[] = {
		[T_ANY] = "no value",	 [T_TRUTH] = "true or false", [T_TEXT] = "text",
		[T_WORD] = "text",	 [T_TABLE] = "a table",	      [T_MAP] = "an enumeration",
		[T_HANDLE] = "a handle", [T_ROW] = "a row",
	};

	if (type->kind == T_NUMBER)
		return describe_number(type);
	if (type->kind == T_STRUCT)
		return arena_printf("the struct %s", type->layout->node->text);
	if (type->kind == T_LIST && type->item->kind == T_LIST)
		return "a list of lists";
	if (type->kind == T_LIST)
		return arena_printf("a list (each item %s)", describe_type(type->item));
	return names[type->kind];
}
