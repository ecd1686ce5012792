// SPDX-License-Identifier: MIT
/* One field of a struct: what its declaration says, and the code that reads it. */
#include "layout.h"

#define TEXT_PARAMETER_SIZE 512

static const struct {
	const char *name;
	unsigned int format;
} scalars[] = {
	{ "u8", 1 },
	{ "u16", 2 },
	{ "u32", 4 },
	{ "u64", 8 },
	{ "i8", 1 | ASIMOV_SIGNED },
	{ "i16", 2 | ASIMOV_SIGNED },
	{ "i32", 4 | ASIMOV_SIGNED },
	{ "i64", 8 | ASIMOV_SIGNED },
	{ "f32", 4 | ASIMOV_FLOAT },
	{ "f64", 8 | ASIMOV_FLOAT },
	{ "be16", 2 | ASIMOV_BIG_ENDIAN },
	{ "be32", 4 | ASIMOV_BIG_ENDIAN },
	{ "be64", 8 | ASIMOV_BIG_ENDIAN },
	{ "handle", sizeof(void *) },
	{ "char", 1 | ASIMOV_CHARS },
	{ "text", 1 | ASIMOV_CHARS },
};

static const struct node *find_declaration(const struct node *statements, const char *name)
{
	for_each(statement, statements) {
		const struct node *inner =
			statement->kind == N_VARIANT ? find_declaration(statement->b, name) : NULL;

		if (inner || same(statement->text, name))
			return inner ?: statement;
	}
	return NULL;
}

static const struct node *declaration_of(const struct node *name, const struct layout *layout)
{
	if (name->kind != N_NAME)
		return NULL;
	return find_declaration(layout->library ? layout->node->a : layout->node->b, name->text);
}

bool mentions_field(const struct node *expression, const struct layout *layout)
{
	const struct node *parts[] = { expression->a, expression->b, expression->c };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		for_each(part, parts[i])
			if (mentions_field(part, layout))
				return true;
	return declaration_of(expression, layout);
}

static const struct node *modifier(const struct node *field, const char *word)
{
	const struct node *found = NULL;

	for_each(candidate, field->kind == N_FIELD ? field->b : NULL) {
		if (!same(candidate->text, word))
			continue;
		if (found)
			error_at(candidate->at, "'%s' is given twice", word);
		found = candidate->a;
	}
	return found;
}

static void describe_item(struct field *field, const struct node *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(scalars) && !field->format; i++)
		if (same(scalars[i].name, type->text))
			field->format = scalars[i].format;
	if (field->format) {
		struct type *number = copy_type(&count_type);

		number->fractional = field->format & ASIMOV_FLOAT;
		field->stride = field->alignment = field->format & ASIMOV_SIZE_MASK;
		field->item = same(type->text, "handle") ? &handle_type : number;
		return;
	}
	field->nested = layout_named(type);
	field->format = ASIMOV_NESTED;
	field->item = field->nested ? &field->nested->type : &any_type;
	field->stride = field->nested ? field->nested->size : 1;
	field->alignment = field->nested ? field->nested->alignment : 1;
}

/* A length that names a field with a default has that much room. */
static void describe_length(struct field *field, const struct node *length,
			    const struct layout *layout)
{
	const struct node *counter = declaration_of(length, layout);
	long double room = 0;

	if (mentions_field(length, layout)) {
		field->length = length;
		length = counter ? modifier(counter, "=") : NULL;
	}
	if (length)
		constant_integer(length, 1, MAX_STRUCT_SIZE, &room);
	field->count = (int32_t)room;
	if (field->nested && !field->nested->fixed && !field->nested->variable_size)
		error_at(field->node->at, "to be in an array, %s must define 'sizeof'",
			 field->nested->node->text);
}

static bool is_ones(const struct node *mark)
{
	return mark && mark->kind == N_NAME && same(mark->text, "ones");
}

struct field *describe_field(const struct node *node, const struct layout *layout)
{
	const struct node *type = node->a;
	struct field *field = NEW(struct field);

	*field = (struct field){ .node = node,
				 .name = node->text ?: "result",
				 .at = modifier(node, "at"),
				 .unit = modifier(node, "as"),
				 .unless = modifier(node, "unless"),
				 .initial = modifier(node, "="),
				 .count = -1,
				 .pointer = type->flags & NODE_POINTER,
				 .out = node->flags & NODE_OUT };
	describe_item(field, type);
	if (type->a) {
		describe_length(field, type->a, layout);
	} else if (same(type->text, "text")) {
		field->count = TEXT_PARAMETER_SIZE;
		field->pointer = true;
	} else if (field->format & ASIMOV_CHARS) {
		error_at(type->at, "give the text's length, as in char[16]");
	}
	if (is_ones(field->unless) || (!layout->library && is_ones(layout->node->a)))
		field->format |= ASIMOV_UNLESS_ONES;
	if (is_ones(field->unless))
		field->unless = NULL;
	return field;
}

static struct code *check_length(const struct field *field, const struct environment *env)
{
	struct span at = field->node->at;
	struct code *room = integer_code(field->count, at), *length;

	if (!field->length)
		return room;
	length = check_as(field->length, env, &count_type);
	if (!field->count)
		return length;
	return apply_code(OP_min, &count_type, at,
			  apply_code(OP_list, &any_type, at, length, room, NULL), NULL, NULL);
}

static struct code *apply_modifiers(struct code *code, const struct field *field,
				    const struct environment *env)
{
	if (field->unless)
		code = apply_code(OP_unless, code->type, code->at, code,
				  check_as(field->unless, env, code->type->item ?: code->type),
				  text_code(field->name, code->at));
	return field->unit ? with_unit(code, field->unit) : code;
}

struct code *check_load(const struct field *field, const struct environment *env)
{
	struct definition *size =
		field->nested && field->count >= 0 ? field->nested->variable_size : NULL;
	const struct type *type = field->count < 0 ? field->item : list_of(field->item);
	struct span at = field->node->at;
	struct code *load;

	if (size)
		convert(refer(size, env, size->at), &count_type);
	if (size && size->code && size->code->type->kind == T_WORD)
		error_at(size->at, "'sizeof' must be a number");
	load = apply_code(OP_load, field->format & ASIMOV_CHARS ? &text_type : type, at,
			  apply_code(OP_item, &any_type, at, NULL, NULL, NULL),
			  text_code(field->name, at),
			  field->at ? check_as(field->at, env, &count_type) :
				      integer_code(field->offset, at));
	add_argument(load,
		     integer_code(field->format | (field->count >= 0 ? ASIMOV_ARRAY : 0), at));
	add_argument(load, check_length(field, env));
	add_argument(load, integer_code(field->stride, at));
	return apply_modifiers(add_argument(load, slot_code(C_SLOT, size, at)), field, env);
}

struct code *member_code(struct code *whole, struct definition *member,
			 const struct environment *env, struct span at)
{
	struct code *code = refer(member, env, at);

	if (code->kind == C_GET) {
		code->kind = C_MEMBER;
		code->a = whole;
	}
	return code;
}

struct code *check_member(const struct node *node, const struct environment *env)
{
	struct code *whole = check(node->a, env);
	struct layout *layout = whole->type->layout;
	struct guess guess = { .typed = node->text };
	struct definition *member = layout ? find_in(layout->scope.definitions, node->text) : NULL;

	if (member)
		return member_code(whole, member, env, node->at);
	if (whole->type->kind == T_ANY)
		return whole;
	error_at(node->at, "%s has no field '%s'", describe_type(whole->type), node->text);
	for_each(other, layout ? layout->scope.definitions : NULL)
		guess_consider(&guess, other->name);
	if (!guess_hint(&guess) && whole->type->kind == T_TABLE)
		hint("write [\"%s\"]", node->text);
	return invalid_code(node->at);
}
