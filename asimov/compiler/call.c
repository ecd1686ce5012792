// SPDX-License-Identifier: MIT
/*
 * Calls. A function of the spec is expanded at each call, so it works on any
 * unit, and each use of rate() in it has a memory of its own.
 */
#include "layout.h"

static int keyword_position(const struct node *keyword, const struct node *call,
			    const char *const *names, unsigned int count)
{
	struct guess guess = { .typed = keyword->text };

	for (unsigned int i = 0; i < count; i++) {
		if (same(names[i], keyword->text))
			return (int)i;
		guess_consider(&guess, names[i]);
	}
	error_at(keyword->at, "%s() takes no '%s'", call->text, keyword->text);
	guess_hint(&guess);
	return -1;
}

/* Sorts a call's arguments into the order of @names, leaving NULL where there is none. */
bool bind_arguments(const struct node *call, const char *const *names, unsigned int count,
		    const struct node **arguments)
{
	int next = 0;

	for (unsigned int i = 0; i < count; i++)
		arguments[i] = NULL;
	for_each(argument, call->a) {
		bool keyword = argument->kind == N_KEYWORD;
		int position = keyword ? keyword_position(argument, call, names, count) : next++;

		if (position < 0)
			return false;
		if (position >= (int)count) {
			error_at(argument->at, "%s() takes at most %u argument%s", call->text,
				 count, count == 1 ? "" : "s");
			return false;
		}
		if (arguments[position]) {
			error_at(argument->at, "'%s' is given twice", names[position]);
			return false;
		}
		arguments[position] = keyword ? argument->a : argument;
	}
	return true;
}

struct code *lacks_argument(const struct node *call, const char *name)
{
	error_at(call->at, "%s() needs its argument '%s'", call->text, name);
	return invalid_code(call->at);
}

/* The statements still to run when a branch ends without returning. */
struct continuation {
	const struct node *statement;
	const struct continuation *outer;
	struct span function;
};

static struct code *check_body(const struct node *statement, const struct continuation *rest,
			       const struct environment *env);

static struct code *check_assignment(const struct node *statement, const struct continuation *rest,
				     const struct environment *env)
{
	struct code *let = new_code(C_LET, NULL, statement->at);
	struct environment inner;

	let->a = check(statement->a, env);
	inner = with_local(env, statement->text, let, let->a->type);
	let->b = check_body(statement->next, rest, &inner);
	return retyped(let, let->b->type);
}

static struct code *check_branches(const struct node *statement, const struct continuation *rest,
				   const struct environment *env)
{
	struct continuation after = { statement->next, rest, rest->function };
	struct code *condition = check_as(statement->a, env, &truth_type);
	struct code *yes = check_body(statement->b, &after, env);

	return check_choice(condition, yes, check_body(statement->c, &after, env), statement->at);
}

static struct code *check_statement(const struct node *statement, const struct continuation *rest,
				    const struct environment *env)
{
	if (statement->kind == N_RETURN)
		return check(statement->a, env);
	if (statement->kind == N_IF)
		return check_branches(statement, rest, env);
	if (statement->kind == N_DEFINE && !statement->flags)
		return check_assignment(statement, rest, env);
	misplaced(statement, "in a function");
	return invalid_code(statement->at);
}

static struct code *check_body(const struct node *statement, const struct continuation *rest,
			       const struct environment *env)
{
	struct code *code;

	for (; !statement && rest->outer; rest = rest->outer)
		statement = rest->statement;
	if (!statement) {
		error_at(rest->function, "this function can end without 'return'");
		return invalid_code(rest->function);
	}
	descend(statement->at);
	code = check_statement(statement, rest, env);
	program->depth--;
	return code;
}

static bool name_parameters(const struct node *function, const char **names)
{
	unsigned int count = 0;

	for_each(parameter, function->a) {
		if (parameter->kind != N_NAME && parameter->kind != N_KEYWORD) {
			error_at(parameter->at, "a parameter is a name, or a name = its default");
			return false;
		}
		if (count == MAX_PARAMETERS) {
			error_at(parameter->at, "a function has at most %d parameters",
				 MAX_PARAMETERS);
			return false;
		}
		names[count++] = parameter->text;
	}
	return true;
}

static struct code *expand(struct entry *function, const struct node *call,
			   const struct environment *inner)
{
	const struct continuation end = { .function = function->node->at };
	const struct span *outer_call = diagnostics.call;
	struct code *body;

	if (function->active) {
		error_at(call->at, "%s() calls itself", call->text);
		return invalid_code(call->at);
	}
	function->active = true;
	diagnostics.call = outer_call ?: &call->at;
	body = check_body(function->node->b, &end, inner);
	diagnostics.call = outer_call;
	function->active = false;
	return body;
}

static struct code *call_function(struct entry *function, const struct node *call,
				  const struct environment *env)
{
	struct environment inner = { .scope = &program->scope,
				     .definition = env->definition,
				     .in_test = env->in_test };
	const struct node *arguments[MAX_PARAMETERS] = { 0 }, **argument = arguments;
	struct code *first = NULL, **link = &first;
	const char *names[MAX_PARAMETERS] = { 0 };

	if (!name_parameters(function->node, names) ||
	    !bind_arguments(call, names, count_nodes(function->node->a), arguments))
		return invalid_code(call->at);
	for_each(parameter, function->node->a) {
		struct code *let = new_code(C_LET, NULL, call->at);

		if (!*argument && parameter->kind != N_KEYWORD)
			return lacks_argument(call, parameter->text);
		let->a = *argument ? check(*argument, env) : check(parameter->a, &inner);
		inner = with_local(&inner, parameter->text, let, let->a->type);
		*link = let;
		link = &let->b;
		argument++;
	}
	*link = expand(function, call, &inner);
	first->at = call->at;
	return retyped(first, (*link)->type);
}

struct code *check_call(const struct node *call, const struct environment *env)
{
	struct entry *function = find_entry(program->functions, call->text);
	struct layout *layout = find_layout(call->text);
	struct guess guess = { .typed = call->text };
	struct code *code;

	if (function)
		return call_function(function, call, env);
	if (layout)
		return layout->library ? call_foreign(layout, call, env) :
					 construct(layout, call, env);
	code = check_builtin(call, env);
	if (code)
		return code;
	error_at(call->at, "there is no function '%s'", call->text);
	for_each(entry, program->functions)
		guess_consider(&guess, entry->node->text);
	for_each(other, program->layouts)
		guess_consider(&guess, other->node->text);
	guess_builtin(&guess);
	guess_hint(&guess);
	return invalid_code(call->at);
}
