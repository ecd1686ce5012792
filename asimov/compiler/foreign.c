// SPDX-License-Identifier: MIT
/* Library blocks, and calls out of the spec: library functions and ioctls. */
#include "layout.h"

void collect_library(const struct node *node)
{
	struct library *library = NEW(struct library);

	for_each(earlier, program->libraries)
		library->number++;
	if (library->number == ASIMOV_MAX_LIBRARIES)
		fatal_at(node->at, "a device uses at most %d libraries", ASIMOV_MAX_LIBRARIES);
	for_each(file, node->a)
		if (!*file->text || (strchr(file->text, '/') && *file->text != '/'))
			error_at(file->at, "a library is named by a bare file name or a full path");
	library->node = node;
	APPEND(program->libraries, library);
	for_each(statement, node->b) {
		if (statement->kind == N_FOREIGN)
			collect_layout(statement, library);
		else if (statement->kind == N_TREAT)
			collect_treatment(statement, &library->treatments);
		else if (statement->kind != N_HOOK)
			misplaced(statement, "in a library");
	}
}

static void check_hook(struct asimov_hook *hook, const struct node *statement)
{
	const struct node *call = statement->a;
	unsigned int count = 0;

	if (hook->symbol) {
		error_at(statement->at, "a library has only one '%s'", statement->text);
		return;
	}
	if (call->kind != N_CALL || count_nodes(call->a) > ASIMOV_MAX_ARGUMENTS) {
		error_at(call->at, "expected a call with at most %d numbers, such as start(0)",
			 ASIMOV_MAX_ARGUMENTS);
		return;
	}
	hook->symbol = call->text;
	for_each(argument, call->a) {
		long double number;

		constant_integer(argument, INT32_MIN, UINT32_MAX, &number);
		hook->arguments[count++] = (long)number;
	}
}

void check_libraries(void)
{
	for_each(library, program->libraries)
		for_each(statement, library->node->b)
			if (statement->kind == N_HOOK)
				check_hook(same(statement->text, "init") ? &library->init :
									   &library->shutdown,
					   statement);
}

static struct code *pointer_table(const struct layout *layout, struct span at)
{
	struct code *code = text_code("", at);

	if (layout->pointers)
		code->text = (const char *)layout->pointers;
	code->length = layout->pointer_count * sizeof(*layout->pointers);
	return code;
}

struct code *call_foreign(struct layout *function, const struct node *call,
			  const struct environment *env)
{
	struct code *frame = construct(function, call, env), *code;
	struct span at = call->at;

	if (frame->kind == C_SKIPPED)
		return frame;
	code = apply_code(OP_call, &function->type, at, text_code(call->text, at), frame,
			  pointer_table(function, at));
	add_argument(code, slot_code(C_SCOPE, function->self, at));
	add_argument(code, integer_code(function->library->number, at));
	add_argument(code, integer_code(function->argument_count, at));
	add_argument(code, integer_code(function->result_format, at));
	return member_code(code, function->self, env, at);
}

struct code *call_ioctl(struct code *path, struct code *request, struct code *data, struct span at)
{
	const struct layout *layout = data->type->layout;
	struct code *code;

	if (data->type->kind == T_ANY)
		return data;
	if (!layout || !layout->fixed) {
		error_at(data->at,
			 "an ioctl takes a struct with a fixed layout, such as request()");
		return invalid_code(at);
	}
	code = apply_code(OP_ioctl, data->type, at, path, request, data);
	add_argument(code, pointer_table(layout, at));
	add_argument(code, integer_code(layout->extent, at));
	return add_argument(code, slot_code(C_SCOPE, layout->self, at));
}
