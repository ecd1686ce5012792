// SPDX-License-Identifier: MIT
/* Types expressions, turning syntax into code. */
#include <math.h>
#include <stdlib.h>

#include "layout.h"

#define MAX_RECURSION 1000

struct environment with_local(const struct environment *env, const char *name,
			      const struct code *binding, const struct type *type)
{
	struct environment inner = *env;
	struct local *local = NEW(struct local);

	*local = (struct local){ env->locals, name, binding, type };
	inner.locals = local;
	return inner;
}

bool unit_named(const struct node *name, struct unit *unit)
{
	struct guess guess = { .typed = name->text };

	if (find_unit(name->text, unit))
		return true;
	error_at(name->at, "'%s' is not a unit", name->text);
	guess_unit(&guess);
	if (!guess_hint(&guess))
		hint("units are such as percent, bytes, MiB, celsius, microwatts, MHz and ms");
	return false;
}

const struct type *unit_type(const struct unit *unit)
{
	struct type *type = copy_type(&count_type);

	type->dimension = unit->dimension;
	type->flavour = is_plain(type) ? unit->flavour : COUNT;
	return type;
}

/* A plain number, or a list of them, counted in the unit @name. */
struct code *with_unit(struct code *code, const struct node *name)
{
	bool list = code->type->kind == T_LIST;
	const struct type *old = list ? code->type->item : code->type;
	struct type *type;
	struct unit unit;

	if (!unit_named(name, &unit))
		return invalid_code(code->at);
	if (old->kind == T_TEXT || old->kind == T_WORD) {
		code = apply_code(OP_to_number, code->type, code->at, code, NULL, NULL);
	} else if (old->kind != T_ANY &&
		   (!is_plain(old) ||
		    (old->flavour == RATIO && unit.flavour == RATIO && unit.exponent))) {
		error_at(name->at, "cannot give a unit to what is already %s", describe_type(old));
		hint("'as' says what a bare number counts; units are converted without it");
		return invalid_code(code->at);
	}
	type = copy_type(unit_type(&unit));
	type->fractional = old->fractional || old->flavour == RATIO;
	if (code->kind == C_NUMBER && code->number * unit.factor < 0x1p64L &&
	    abs(code->exponent + unit.exponent) < 48)
		code = number_code(code->number * unit.factor, code->exponent + unit.exponent, type,
				   code->at);
	else if (unit.factor != 1 || unit.exponent)
		code = apply_code(OP_scale, type, code->at, code,
				  number_code(unit.factor, unit.exponent, type, name->at), NULL);
	return retyped(code, list ? list_of(type) : type);
}

static struct code *check_number(const struct node *node)
{
	struct type *type = copy_type(&count_type);
	struct code *code = number_code(node->number, node->exponent, type, node->at);

	type->flavour = node->number == 0 ? ZERO : LITERAL;
	type->fractional = node->exponent < 0;
	return node->a ? with_unit(code, node->a) : code;
}

struct code *refer(struct definition *definition, const struct environment *env, struct span at)
{
	struct definition *user = env->definition;
	struct code *code;

	if (definition->state == CHECKING) {
		error_at(at, "'%s' depends on itself", definition->name);
		return invalid_code(at);
	}
	check_definition(definition);
	user->flags |= definition->flags & ASIMOV_RESTRICTED;
	if (user->depth <= definition->depth)
		user->depth = definition->depth + 1;
	if (definition->code->kind == C_SKIPPED)
		return invalid_code(at);
	code = new_code(C_GET, definition->code->type, at);
	code->definition = definition;
	return code;
}

static struct code *unknown_name(const struct node *node, const struct environment *env)
{
	static const char *const given[] = { "true", "false", "driver", "tile_count" };
	struct guess guess = { .typed = node->text };

	error_at(node->at, "'%s' is not defined", node->text);
	for_each(local, env->locals)
		guess_consider(&guess, local->name);
	for (const struct scope *scope = env->scope; scope; scope = scope->parent)
		for_each(definition, scope->definitions)
			guess_consider(&guess, definition->name);
	for (size_t i = 0; i < ARRAY_SIZE(given); i++)
		guess_consider(&guess, given[i]);
	guess_hint(&guess);
	return invalid_code(node->at);
}

static struct code *check_name(const struct node *node, const struct environment *env)
{
	struct definition *definition;

	for_each(local, env->locals) {
		struct code *code;

		if (!same(local->name, node->text))
			continue;
		code = new_code(C_LOCAL, local->type, node->at);
		code->local = local->binding;
		return code;
	}
	definition = find_value(env->scope, node);
	if (definition == env->definition && env->scope->parent)
		definition = find_value(env->scope->parent, node) ?: definition;
	return definition ? refer(definition, env, node->at) : unknown_name(node, env);
}

static struct code *check_items(const struct node *node, const struct environment *env)
{
	struct code *code = apply_code(OP_list, NULL, node->at, NULL, NULL, NULL),
		    **link = &code->a;
	struct type *map;

	for_each(item, node->a) {
		*link = check(item, env);
		link = &(*link)->next;
	}
	if (node->kind == N_LIST)
		return retyped(code, list_of(unify_all(&code->a, 1, "the items of a list")));
	map = NEW(struct type);
	map->kind = T_MAP;
	map->key = unify_all(&code->a, 2, "the keys of an enumeration");
	map->item = unify_all(&code->a->next, 2, "the values of an enumeration");
	return retyped(code, map);
}

static const struct type *item_type(const struct code *list)
{
	if (list->type->kind == T_LIST)
		return list->type->item;
	if (list->type->kind != T_ANY)
		error_at(list->at, "a list is needed here, not %s", describe_type(list->type));
	return &any_type;
}

static struct code *check_loop(const struct node *clause, const struct node *element,
			       const struct environment *env);

/* The clauses after a "for". Sets *@nested if the result is a list from a further one. */
static struct code *check_loop_body(const struct node *clause, const struct node *element,
				    const struct environment *env, bool *nested)
{
	struct code *condition, *body;

	if (!clause)
		return check(element, env);
	if (clause->kind == N_FOR_CLAUSE) {
		*nested = true;
		return check_loop(clause, element, env);
	}
	condition = check_as(clause->a, env, &truth_type);
	body = check_loop_body(clause->next, element, env, nested);
	return check_choice(condition, body, new_code(C_SKIPPED, &any_type, clause->at),
			    clause->at);
}

static struct code *check_loop(const struct node *clause, const struct node *element,
			       const struct environment *env)
{
	struct code *loop = new_code(C_LOOP, NULL, clause->at);
	struct environment inner;
	bool nested = false;

	loop->a = check(clause->a, env);
	inner = with_local(env, clause->text, loop, item_type(loop->a));
	loop->b = check_loop_body(clause->next, element, &inner, &nested);
	loop->type = list_of(loop->b->type);
	return nested ? apply_code(OP_flatten, loop->b->type, loop->at, loop, NULL, NULL) : loop;
}

static struct code *check_comprehension(const struct node *node, const struct environment *env)
{
	if (count_nodes(node->b) > MAX_NESTING)
		fatal_at(node->at, "a comprehension has at most %d clauses", MAX_NESTING);
	return check_loop(node->b, node->a, env);
}

static struct code *check_index(const struct node *node, const struct environment *env)
{
	struct code *whole = check(node->a, env);
	const struct type *type = whole->type;

	if (type->kind == T_TABLE)
		return apply_code(OP_field, &word_type, node->at, whole,
				  check_as(node->b, env, &text_type), NULL);
	if (type->kind == T_MAP)
		return apply_code(OP_lookup, type->item, node->at, whole,
				  check_as(node->b, env, type->key), NULL);
	if (type->kind == T_ANY) {
		check(node->b, env);
		return whole;
	}
	return apply_code(OP_index, item_type(whole), node->at, whole,
			  check_as(node->b, env, &count_type), NULL);
}

struct code *check_choice(struct code *condition, struct code *yes, struct code *no, struct span at)
{
	struct code *code;

	if (!unify(&yes, &no)) {
		error_at(at, "one branch gives %s and the other %s", describe_type(yes->type),
			 describe_type(no->type));
		return invalid_code(at);
	}
	code = new_code(C_CHOICE, common_type(yes->type, no->type), at);
	code->a = condition;
	code->b = yes;
	code->c = no;
	return code;
}

static struct code *check_conditional(const struct node *node, const struct environment *env)
{
	struct code *condition = check_as(node->a, env, &truth_type);
	struct code *yes = check(node->b, env);

	return check_choice(condition, yes, check(node->c, env), node->at);
}

/* The width is that of the bare number, so "x as UNIT wraps 32" wraps before the unit. */
static struct code *check_wraps(const struct node *node, const struct environment *env)
{
	const struct node *unit = node->a->kind == N_AS ? node->a->b : NULL, *width = node->b;
	struct code *code = check(unit ? node->a->a : node->a, env);

	if (width->exponent || width->number < 1 || width->number > 64) {
		error_at(width->at, "a counter is from 1 to 64 bits wide");
		return invalid_code(node->at);
	}
	if (code->type->kind == T_TEXT && unit)
		code = retyped(code, &word_type);
	code = to_number(code);
	if (code->type->kind != T_ANY && !is_plain(code->type)) {
		error_at(node->at, "only a bare number wraps, and this is %s",
			 describe_type(code->type));
		hint("write the unit just before, as in 'read(\"file\") as microjoules wraps 32'");
	}
	code = apply_code(OP_wraps, code->type, node->at, code,
			  integer_code(ldexpl(1, (int)width->number), width->at), NULL);
	return unit ? with_unit(code, unit) : code;
}

static struct code *check_unless(const struct node *node, const struct environment *env)
{
	struct code *code = check(node->a, env), *mark = check(node->b, env);
	const struct type *type = code->type->kind == T_LIST ? code->type->item : code->type;
	const char *place = arena_printf("the value on line %u of the spec", node->at.line);

	if (type->kind == T_WORD && mark->type->kind == T_NUMBER)
		code = convert(code, code->type == type ? mark->type : list_of(mark->type));
	else
		mark = convert(mark, type);
	return apply_code(OP_unless, code->type, node->at, code, mark, text_code(place, node->at));
}

static struct code *check_postfix(const struct node *node, const struct environment *env)
{
	struct code *code = check(node->a, env);

	if (node->kind == N_AS)
		return with_unit(code, node->b);
	if (node->kind == N_IS)
		return apply_code(OP_is, &truth_type, node->at, code,
				  integer_code(status_named(node->b), node->at), NULL);
	code = to_number(code);
	return apply_code(OP_resets, code->type, node->at, code, NULL, NULL);
}

static struct code *check_text(const struct node *node)
{
	struct code *code = text_code(node->text, node->at);

	code->length = node->length;
	return code;
}

static struct code *check_synthetic(const struct node *node, const struct environment *env)
{
	switch (node->kind) {
	case N_ROW:
		return check_row(node, env);
	case N_ROW_PART:
		return check_row_part(node, env);
	case N_SELF:
		return apply_code(OP_item, &env->scope->layout->type, node->at, NULL, NULL, NULL);
	case N_LOAD:
		return check_load(node->field, env);
	case N_PROPERTY:
		return apply_code(OP_property,
				  node->number == ASIMOV_TILE_COUNT ? &count_type : &text_type,
				  node->at, integer_code(node->number, node->at), NULL, NULL);
	case N_ABSENT:
		return missing_code(ASICMON_STATUS_UNSUPPORTED, node->text, node->at);
	case N_TILE_RANGE:
		return apply_code(OP_range, list_of(&count_type), node->at,
				  check_as(node->a, env, &count_type), NULL, NULL);
	default:
		error_at(node->at, "a value is needed here");
		return invalid_code(node->at);
	}
}

static struct code *check_node(const struct node *node, const struct environment *env)
{
	switch (node->kind) {
	case N_NUMBER:
		return check_number(node);
	case N_TEXT:
		return check_text(node);
	case N_TRUTH:
		return number_code(node->number, 0, &truth_type, node->at);
	case N_NAME:
		return check_name(node, env);
	case N_LIST:
	case N_MAP:
		return check_items(node, env);
	case N_COMPREHENSION:
		return check_comprehension(node, env);
	case N_CALL:
		return check_call(node, env);
	case N_INDEX:
		return check_index(node, env);
	case N_UNARY:
		return check_unary(node, env);
	case N_BINARY:
		return check_binary(node, env);
	case N_CHOICE:
		return check_conditional(node, env);
	case N_WRAPS:
		return check_wraps(node, env);
	case N_UNLESS:
		return check_unless(node, env);
	case N_AS:
	case N_IS:
	case N_RESETS:
		return check_postfix(node, env);
	case N_MEMBER:
		return check_column(node, env) ?: check_member(node, env);
	default:
		return check_synthetic(node, env);
	}
}

void descend(struct span at)
{
	if (++program->depth > MAX_RECURSION)
		fatal_at(at, "definitions and functions are nested too deeply");
}

struct code *check(const struct node *node, const struct environment *env)
{
	struct code *code;

	descend(node->at);
	code = check_node(node, env);
	program->depth--;
	return code;
}

struct code *check_as(const struct node *node, const struct environment *env,
		      const struct type *type)
{
	return convert(check(node, env), type);
}
