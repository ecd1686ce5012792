// SPDX-License-Identifier: MIT
/* Places the fields of structs and the arguments of library functions. */
#include "layout.h"

#define ARGUMENT_SIZE 8
#define POINTEE_ALIGNMENT 16
#define MAX_POINTERS 64

/* Where the next field goes. */
struct cursor {
	uint64_t offset;
	bool lost; /* after a field whose place or size varies */
};

struct layout *find_layout(const char *name)
{
	for_each(layout, program->layouts)
		if (same(layout->node->text, name))
			return layout;
	return NULL;
}

void collect_layout(const struct node *node, struct library *library)
{
	const struct layout *earlier = find_layout(node->text);
	struct layout *layout = NEW(struct layout);

	if (earlier) {
		defined_twice(node->text, node->at, earlier->node->at);
		return;
	}
	*layout =
		(struct layout){ .node = node, .library = library, .fixed = true, .alignment = 1 };
	layout->type = (struct type){ .kind = T_STRUCT, .layout = layout };
	layout->scope.layout = layout;
	add_scope(&layout->scope, ASIMOV_SCOPE_STRUCT);
	layout->self = new_definition(&layout->scope, "whole struct", node->at,
				      synthetic(N_SELF, NULL, node->at, NULL));
	layout->scope.definitions = layout->self;
	APPEND(program->layouts, layout);
}

struct layout *layout_named(const struct node *name)
{
	bool is_name = name->kind == N_NAME || name->kind == N_TYPE;
	struct layout *layout = is_name ? find_layout(name->text) : NULL;
	struct guess guess = { .typed = is_name ? name->text : "" };

	if (!layout || layout->library) {
		error_at(name->at, "this is not the name of a %s",
			 name->kind == N_TYPE ? "type" : "struct");
		for_each(other, program->layouts)
			guess_consider(&guess, other->node->text);
		if (!guess_hint(&guess) && name->kind == N_TYPE)
			hint("types are such as u8, u32, i64, f64, handle, char[16] and structs");
		return NULL;
	}
	if (layout->state == CHECKING) {
		error_at(name->at, "the struct %s needs itself to be laid out", name->text);
		return NULL;
	}
	lay_out(layout);
	return layout;
}

struct layout *fixed_layout_named(const struct node *name)
{
	struct layout *layout = layout_named(name);

	if (!layout || layout->fixed)
		return layout;
	error_at(name->at, "the struct %s has no fixed layout", name->text);
	return NULL;
}

static uint64_t round_up(uint64_t offset, uint32_t alignment)
{
	return (offset + alignment - 1) / alignment * alignment;
}

static uint32_t within_limit(uint64_t size, struct span at)
{
	if (size > MAX_STRUCT_SIZE)
		fatal_at(at, "a struct must be smaller than 1 MiB");
	return (uint32_t)size;
}

static uint64_t data_size(const struct field *field)
{
	return (uint64_t)field->stride * (field->count < 0 ? 1 : field->count);
}

static void place(struct layout *layout, struct field *field, struct cursor *cursor)
{
	uint32_t alignment = field->pointer ? ARGUMENT_SIZE : field->alignment;
	long double offset;

	if (field->at && mentions_field(field->at, layout)) {
		cursor->lost = true;
	} else if (field->at) {
		constant_integer(field->at, 0, MAX_STRUCT_SIZE, &offset);
		*cursor = (struct cursor){ .offset = (uint64_t)offset };
		field->at = NULL;
	} else if (cursor->lost) {
		error_at(field->node->at, "this field needs 'at', as the one before it varies");
	} else {
		cursor->offset = round_up(cursor->offset, alignment);
	}
	field->offset = field->pointer_offset = within_limit(cursor->offset, field->node->at);
	cursor->offset += field->pointer ? ARGUMENT_SIZE : data_size(field);
	cursor->lost |=
		!field->pointer && (!field->count || (field->nested && !field->nested->fixed));
	layout->fixed &= !cursor->lost;
	if (cursor->offset > layout->size)
		layout->size = within_limit(cursor->offset, field->node->at);
	if (alignment > layout->alignment)
		layout->alignment = alignment;
}

static struct node *load_node(const struct field *field)
{
	struct node *node = synthetic(N_LOAD, NULL, field->node->at, NULL);

	node->field = field;
	return node;
}

static struct definition *new_member(struct layout *layout, const char *name, struct span at,
				     struct node *value)
{
	return new_definition(&layout->scope, name, at, value);
}

/* A field or a computed one, or NULL. Outside "when", *@fields gets a field too. */
static struct definition *lay_out_member(struct layout *layout, const struct node *statement,
					 struct cursor *cursor, struct field **fields)
{
	struct field *field;

	if (statement->kind == N_DEFINE && !statement->flags)
		return new_member(layout, statement->text, statement->at, statement->a);
	if (statement->kind != N_FIELD) {
		misplaced(statement, "in a struct");
		return NULL;
	}
	field = describe_field(statement, layout);
	place(layout, field, cursor);
	if (fields)
		APPEND(*fields, field);
	else if (field->pointer)
		error_at(statement->at, "a pointer cannot stand under 'when'");
	return new_member(layout, field->name, statement->at, load_node(field));
}

/* Makes @member the last choice before "unsupported" of the definition of that name. */
static void add_choice(struct definition **versioned, struct definition *member,
		       const char *condition, const struct layout *layout)
{
	struct definition *earlier = find_in(*versioned, member->name);
	const char *why =
		arena_printf("this version of %s has no %s", layout->node->text, member->name);
	struct node *choice =
		new_node(N_CHOICE, member->at, synthetic(N_NAME, condition, member->at, NULL),
			 member->value, synthetic(N_ABSENT, why, member->at, NULL));
	struct node *last;

	if (!earlier) {
		member->value = choice;
		add_definition(versioned, member);
		return;
	}
	for (last = earlier->value; last->c->kind == N_CHOICE;)
		last = last->c;
	if (last->a->text == condition)
		defined_twice(member->name, member->at, last->at);
	last->c = choice;
}

static void lay_out_variant(struct layout *layout, const struct node *variant, struct cursor cursor,
			    struct definition **versioned)
{
	const char *condition = arena_printf("when %u", program->definition_count);

	layout->fixed = false;
	add_definition(&layout->scope.definitions,
		       new_member(layout, condition, variant->at, variant->a));
	for_each(statement, variant->b) {
		struct definition *member = lay_out_member(layout, statement, &cursor, NULL);

		if (member)
			add_choice(versioned, member, condition, layout);
	}
}

static void settle_size(struct layout *layout)
{
	struct definition *given = find_in(layout->scope.definitions, "sizeof");
	long double size;

	if (!given) {
		layout->size = (uint32_t)round_up(layout->size, layout->alignment);
	} else if (given->value->kind == N_LOAD || mentions_field(given->value, layout) ||
		   given->value->kind == N_CHOICE) {
		layout->variable_size = given;
		layout->fixed = false;
	} else if (constant_integer(given->value, layout->size, MAX_STRUCT_SIZE, &size)) {
		layout->size = (uint32_t)size;
	}
}

static void lay_out_struct(struct layout *layout)
{
	struct definition *versioned = NULL, *member;
	const struct node *mark = layout->node->a;
	struct cursor cursor = { 0 };

	if (mark && !(mark->kind == N_NAME && same(mark->text, "ones")))
		error_at(mark->at, "a whole struct takes only 'unless ones'");
	for_each(statement, layout->node->b) {
		if (statement->kind == N_VARIANT) {
			lay_out_variant(layout, statement, cursor, &versioned);
			continue;
		}
		member = lay_out_member(layout, statement, &cursor, &layout->fields);
		if (member)
			add_definition(&layout->scope.definitions, member);
	}
	while ((member = versioned)) {
		versioned = member->next;
		add_definition(&layout->scope.definitions, member);
	}
	settle_size(layout);
}

static struct field *add_slot(struct layout *layout, const struct node *node)
{
	struct field *field = describe_field(node, layout);

	if (field->at)
		error_at(field->at->at, "a parameter takes no 'at'");
	field->pointer |= field->out || field->nested || field->count >= 0;
	if (!field->pointer && field->format & (ASIMOV_FLOAT | ASIMOV_BIG_ENDIAN))
		error_at(node->at, "this type can only be passed by pointer");
	field->offset = field->pointer_offset = layout->size;
	layout->size += ARGUMENT_SIZE;
	APPEND(layout->fields, field);
	add_definition(&layout->scope.definitions,
		       new_member(layout, field->name, node->at, load_node(field)));
	return field;
}

static void lay_out_function(struct layout *layout)
{
	const struct field *sole = NULL;
	struct span at = layout->node->at;
	unsigned int outs = 0;

	for_each(parameter, layout->node->a) {
		struct field *field = add_slot(layout, parameter);

		if (++layout->argument_count > ASIMOV_MAX_ARGUMENTS)
			fatal_at(parameter->at, "a library function has at most %d parameters",
				 ASIMOV_MAX_ARGUMENTS);
		if (!field->pointer)
			field->format = (field->format & ~ASIMOV_SIZE_MASK) | ARGUMENT_SIZE;
	}
	if (layout->node->b) {
		struct field *result = add_slot(layout, layout->node->b);

		if (result->pointer)
			error_at(result->node->at, "a function returns a whole number or a handle");
		result->out = true;
		layout->result_format = result->format;
	}
	for_each(field, layout->fields) {
		outs += field->out;
		sole = field->out ? field : sole;
	}
	if (outs < 2)
		layout->self->value =
			synthetic(sole ? N_NAME : N_TRUTH, sole ? sole->name : NULL, at, NULL);
	layout->self->value->number = 1;
}

static void add_pointer(struct layout *layout, uint32_t at, uint32_t to)
{
	if (layout->pointer_count == MAX_POINTERS)
		fatal_at(layout->node->at, "a struct has at most %d pointers", MAX_POINTERS);
	if (!layout->pointers)
		layout->pointers = arena_allocate(MAX_POINTERS * sizeof(*layout->pointers));
	layout->pointers[layout->pointer_count++] = (struct asimov_pointer){ at, to };
}

static void place_pointees(struct layout *layout)
{
	layout->extent = layout->size;
	for_each(field, layout->fields) {
		const struct layout *nested = field->nested;

		layout->has_defaults |= field->initial || (nested && nested->has_defaults);

		if (nested && nested->pointer_count && (!field->pointer || field->count >= 0))
			error_at(field->node->at,
				 "a struct with pointers must itself be pointed to");
		if (!field->pointer)
			continue;
		if (!field->count || (nested && !nested->fixed))
			error_at(field->node->at, "the room that this points to must be fixed");
		if (nested && field->count < 0)
			field->stride = nested->extent;
		field->offset = (uint32_t)round_up(layout->extent, POINTEE_ALIGNMENT);
		layout->extent = within_limit(field->offset + data_size(field), field->node->at);
		add_pointer(layout, field->pointer_offset, field->offset);
		for (uint32_t i = 0; nested && i < nested->pointer_count; i++)
			add_pointer(layout, field->offset + nested->pointers[i].at,
				    field->offset + nested->pointers[i].to);
	}
}

void lay_out(struct layout *layout)
{
	const struct span *call = diagnostics.call;

	if (layout->state != UNCHECKED)
		return;
	layout->state = CHECKING;
	diagnostics.call = NULL;
	descend(layout->node->at);
	if (layout->library)
		lay_out_function(layout);
	else
		lay_out_struct(layout);
	place_pointees(layout);
	program->depth--;
	diagnostics.call = call;
	layout->state = CHECKED;
}
