// SPDX-License-Identifier: MIT
/* Builds a struct, or a call's arguments: zeros, then one store for each field that has a value. */
#include "layout.h"

static bool has_defaults(const struct layout *layout)
{
	return layout && layout->has_defaults;
}

static bool is_positional(const struct field *field)
{
	return !field->out && !field->initial;
}

/* A value of the field's type, in the field's own unit. */
static struct code *check_value(const struct field *field, const struct node *node,
				const struct environment *env)
{
	const struct type *type = field->item;
	struct unit unit = { .factor = 1 };
	struct code *value;

	if (field->format & ASIMOV_CHARS)
		return check_as(node, env, &text_type);
	if (field->unit && unit_named(field->unit, &unit))
		type = unit_type(&unit);
	value = check(node, env);
	/* A bare number is taken as it is stored, as for a sentinel or a null handle. */
	if (is_plain(value->type) && value->type->flavour >= LITERAL && !field->nested &&
	    field->count < 0)
		return value;
	value = convert(value, field->count < 0 ? type : list_of(type));
	if (unit.factor == 1 && !unit.exponent)
		return value;
	return apply_code(OP_unscale, value->type, value->at, value,
			  number_code(unit.factor, unit.exponent, type, value->at), NULL);
}

static struct code *store(struct code *whole, const struct field *field, struct code *value)
{
	struct span at = value->at;
	struct code *code = apply_code(OP_store, whole->type, whole->at, whole,
				       text_code(field->name, at), integer_code(field->offset, at));

	add_argument(code, integer_code(field->format, at));
	add_argument(code, integer_code(field->count, at));
	add_argument(code, integer_code(field->stride, at));
	return add_argument(code, value);
}

static struct code *default_value(const struct field *field, const struct environment *env,
				  struct span at)
{
	struct environment device = { .scope = &program->scope, .definition = env->definition };
	struct code *value = NULL;

	descend(at);
	if (field->initial)
		value = check_value(field, field->initial, &device);
	else if (has_defaults(field->nested))
		value = construct(field->nested, &(struct node){ .at = at, .text = "" }, env);
	program->depth--;
	return value;
}

/* Orders the fields as a call gives them: those that go by position first. */
static unsigned int order_fields(const struct layout *layout, const struct field **fields,
				 const char **names)
{
	unsigned int count = 0;

	for (int positional = 1; positional >= 0; positional--) {
		for_each(field, layout->fields) {
			if (is_positional(field) != positional)
				continue;
			fields[count] = field;
			names[count++] = field->name;
		}
	}
	return count;
}

static bool check_positions(const struct node *call, const struct field *const *fields,
			    unsigned int count)
{
	unsigned int position = 0;

	for_each(argument, call->a) {
		if (argument->kind == N_KEYWORD)
			continue;
		if (position == count || !is_positional(fields[position])) {
			error_at(argument->at, "%s() takes %u argument%s by position", call->text,
				 position, position == 1 ? "" : "s");
			hint("'out' parameters and those with a default are left out, or named");
			return false;
		}
		position++;
	}
	return true;
}

static struct code *fill(struct layout *layout, const struct node *call,
			 const struct environment *env, size_t room)
{
	const struct node **arguments = arena_allocate(room * sizeof(void *));
	const struct field **fields = arena_allocate(room * sizeof(void *));
	const char **names = arena_allocate(room * sizeof(void *));
	unsigned int count = order_fields(layout, fields, names);
	struct code *whole = apply_code(OP_zeros, &layout->type, call->at,
					integer_code(layout->extent, call->at), NULL, NULL);

	if (!check_positions(call, fields, count) || !bind_arguments(call, names, count, arguments))
		return invalid_code(call->at);
	for (unsigned int i = 0; i < count; i++) {
		struct code *value = arguments[i] ? check_value(fields[i], arguments[i], env) :
						    default_value(fields[i], env, call->at);

		if (!arguments[i] && layout->library && is_positional(fields[i]))
			return lacks_argument(call, names[i]);
		if (value)
			whole = store(whole, fields[i], value);
	}
	return whole;
}

struct code *construct(struct layout *layout, const struct node *call,
		       const struct environment *env)
{
	size_t room = 1;

	lay_out(layout);
	if (layout->state != CHECKED || !layout->fixed) {
		error_at(call->at, "%s cannot be built, as its layout is not fixed",
			 layout->node->text);
		return invalid_code(call->at);
	}
	for_each(field, layout->fields)
		room++;
	return fill(layout, call, env, room);
}
