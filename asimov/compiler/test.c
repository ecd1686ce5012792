// SPDX-License-Identifier: MIT
/* Test blocks. Each expression becomes a definition that the test runner evaluates. */
#include "layout.h"

static struct definition **last_definition;

static struct environment new_expression(struct scope *scope, struct span at)
{
	struct definition *definition = NEW(struct definition);

	*definition = (struct definition){ .name = "test step", .at = at, .scope = scope };
	*last_definition = definition;
	last_definition = &definition->next;
	return (struct environment){ .scope = scope, .definition = definition, .in_test = true };
}

static struct definition *expression(const struct node *node, const struct type *type)
{
	struct environment env = new_expression(&program->scope, node->at);

	env.definition->code = check_as(node, &env, type);
	return env.definition;
}

static struct definition *find_member(const struct node *name, const struct node *member)
{
	struct layout *layout = name->kind == N_NAME ? find_layout(name->text) : NULL;
	struct definition *found;

	if (!layout)
		return NULL;
	if (!member)
		return layout->library ? layout->self : NULL;
	found = find_in(layout->scope.definitions, member->text);
	if (!found)
		error_at(member->at, "%s has no field '%s'", name->text, member->text);
	return found ?: layout->self;
}

/* NULL if @node is to be a path. */
static struct definition *mock_target(const struct node *node)
{
	if (node->kind == N_MEMBER)
		return find_member(node->a, node);
	if (node->kind != N_NAME)
		return NULL;
	return find_value(&program->scope, node) ?: find_member(node, NULL);
}

static struct definition *check_mock(struct definition *target, const struct node *node)
{
	struct environment env = new_expression(target->scope, node->at);
	struct code *value = check(node, &env);
	const struct type *type;

	check_definition(target);
	type = target->code->type;
	if (type->kind == T_WORD || type->kind == T_TABLE)
		value = to_text(value);
	else if (type->kind == T_ANY && value->type->kind != T_ANY)
		error_at(node->at, "'%s' never has a value, so it cannot be given one",
			 target->name);
	else
		value = convert(value, type);
	env.definition->code = value;
	return env.definition;
}

static void check_given(struct step *step, const struct node *given)
{
	const struct node *what = given->a;

	if (what->kind == N_CALL && same(what->text, "kernel") && count_nodes(what->a) == 1) {
		step->kind = STEP_COUNTER;
		step->left = expression(what->a, &text_type);
		step->right = expression(given->b, &any_type);
		step->right->code =
			convert(step->right->code, step->right->code->type->kind == T_LIST ?
							   list_of(&count_type) :
							   &count_type);
	} else if ((step->left = mock_target(what))) {
		step->kind = STEP_MOCK;
		step->right = check_mock(step->left, given->b);
	} else {
		step->kind = STEP_FILE;
		step->left = expression(what, &text_type);
		step->right = expression(given->b, &any_type);
		if (step->right->code->type->kind != T_STRUCT)
			step->right->code = to_text(step->right->code);
	}
}

static void check_expect(struct step *step, const struct node *condition)
{
	static const char *const comparisons[] = { "==", "!=", "<", "<=", ">", ">=", "in" };

	step->condition = expression(condition, &truth_type);
	if (condition->kind == N_IS)
		step->left = expression(condition->a, &any_type);
	for (size_t i = 0; condition->kind == N_BINARY && i < ARRAY_SIZE(comparisons); i++) {
		if (!same(condition->text, comparisons[i]))
			continue;
		step->left = expression(condition->a, &any_type);
		step->right = expression(condition->b, &any_type);
	}
	if (step->right && same(condition->text, "==") &&
	    unify(&step->left->code, &step->right->code))
		step->condition = NULL;
}

static struct step *add_step(struct step ***link, enum step_kind kind, struct span at)
{
	struct step *step = NEW(struct step);

	step->kind = kind;
	step->at = at;
	**link = step;
	*link = &step->next;
	return step;
}

static void check_test(struct test *test)
{
	struct environment env = { .scope = &program->scope, .definition = NEW(struct definition) };
	struct step **link = &test->steps;
	bool expects = false;

	for_each(statement, test->node->b) {
		if (statement->kind == N_EXPECT) {
			check_expect(add_step(&link, STEP_EXPECT, statement->at), statement->a);
			expects = true;
			continue;
		}
		if (statement->kind != N_STEP) {
			misplaced(statement, "in a test");
			continue;
		}
		if (statement->a)
			add_step(&link, STEP_AFTER, statement->at)->after_ms =
				constant_duration_ms(statement->a, &env);
		for_each(given, statement->b)
			check_given(add_step(&link, STEP_FILE, given->at), given);
	}
	if (!expects)
		error_at(test->node->at, "this test expects nothing");
}

void check_tests(void)
{
	last_definition = &program->test_definitions;
	for_each(test, program->tests)
		check_test(test);
}
