// SPDX-License-Identifier: MIT
/*
 * Tiles, processes and children. A block's header becomes a comprehension that
 * the device defines, each of whose items holds the row's name and loop variables.
 */
#include "program.h"

static const struct {
	const char *list, *key;
} names[] = {
	[ASIMOV_SCOPE_TILES] = { "tiles", "index" },
	[ASIMOV_SCOPE_PROCESSES] = { "processes", "pid" },
	[ASIMOV_SCOPE_CHILDREN] = { "children", "name" },
};

static void define_part(struct scope *scope, const char *name, struct span at, unsigned int part)
{
	struct definition *definition =
		new_definition(scope, name, at, synthetic(N_ROW_PART, NULL, at, NULL));

	definition->value->number = part;
	definition->flags = ASIMOV_ALWAYS;
	add_definition(&scope->definitions, definition);
}

static struct node *list_rows(struct scope *scope, const struct node *key, struct node *clauses)
{
	struct node *parts = memcpy(NEW(struct node), key, sizeof(*key));
	unsigned int count = 0;

	define_part(scope, "row name", key->at, count++);
	for_each(clause, clauses) {
		if (clause->kind != N_FOR_CLAUSE)
			continue;
		define_part(scope, clause->text, clause->at, count++);
		append_node(parts, synthetic(N_NAME, clause->text, clause->at, NULL));
	}
	parts = synthetic(N_ROW, NULL, key->at, parts);
	parts->number = scope->kind;
	return new_node(N_COMPREHENSION, key->at, parts, clauses, NULL);
}

static struct node *list_tiles(struct scope *scope, const struct node *statement)
{
	struct span at = statement->at;
	struct node *range =
		synthetic(N_TILE_RANGE, NULL, at, synthetic(N_NAME, "tile_count", at, NULL));

	return list_rows(scope, synthetic(N_NAME, statement->text, at, NULL),
			 synthetic(N_FOR_CLAUSE, statement->text, at, range));
}

struct scope *collect_rows(const struct node *statement, const struct node *period,
			   unsigned int flags)
{
	enum asimov_scope_kind kind = statement->kind == N_TILES   ? ASIMOV_SCOPE_TILES :
				      statement->kind == N_PROCESS ? ASIMOV_SCOPE_PROCESSES :
								     ASIMOV_SCOPE_CHILDREN;
	struct scope *scope = NEW(struct scope);
	bool tiles = kind == ASIMOV_SCOPE_TILES;

	for_each(earlier, program->scope.next)
		if (earlier->kind == kind && kind != ASIMOV_SCOPE_PROCESSES)
			defined_twice(names[kind].list, statement->at, earlier->rows->at);
	add_scope(scope, kind);
	scope->rows = new_definition(
		&program->scope, arena_printf("%s %u", names[kind].list, program->definition_count),
		statement->at,
		tiles ? list_tiles(scope, statement) :
			list_rows(scope, statement->c, statement->a));
	scope->rows->period = period;
	scope->rows->flags = tiles ? ASIMOV_ALWAYS : flags;
	add_definition(&program->scope.definitions, scope->rows);
	return scope;
}

struct code *check_row(const struct node *node, const struct environment *env)
{
	struct code *key = check(node->a, env), *row;

	key = node->number == ASIMOV_SCOPE_CHILDREN ? to_text(key) : convert(key, &count_type);
	row = apply_code(OP_list, copy_type(&(struct type){ .kind = T_ROW, .parts = key }),
			 node->at, key, NULL, NULL);
	for_each(variable, node->a->next)
		add_argument(row, check(variable, env));
	return row;
}

struct code *check_row_part(const struct node *node, const struct environment *env)
{
	const struct type *rows = refer(env->scope->rows, env, node->at)->type;
	const struct code *part = rows->item ? rows->item->parts : NULL;

	for (int i = 0; part && i < node->number; i++)
		part = part->next;
	if (!part)
		return invalid_code(node->at);
	return apply_code(OP_index, part->type, node->at,
			  apply_code(OP_item, rows->item, node->at, NULL, NULL, NULL),
			  integer_code(node->number, node->at), NULL);
}

static bool is_hidden(const struct node *name, const struct environment *env)
{
	for_each(local, env->locals)
		if (same(local->name, name->text))
			return true;
	return name->kind != N_NAME || find_definition(env->scope, name->text);
}

static struct code *column_of(struct scope *scope, struct definition *definition,
			      const struct environment *env, struct span at)
{
	return apply_code(OP_column, list_of(refer(definition, env, at)->type), at,
			  refer(scope->rows, env, at), slot_code(C_SLOT, definition, at), NULL);
}

struct code *check_column(const struct node *member, const struct environment *env)
{
	struct guess guess = { .typed = member->text };
	bool is_column = false;

	if (is_hidden(member->a, env))
		return NULL;
	for_each(scope, program->scope.next) {
		struct definition *definition;

		if (!scope->rows || !same(names[scope->kind].list, member->a->text))
			continue;
		is_column = true;
		definition = find_in(scope->definitions, member->text);
		if (!definition && same(member->text, names[scope->kind].key))
			definition = scope->definitions;
		if (definition)
			return column_of(scope, definition, env, member->at);
		for_each(other, scope->definitions)
			guess_consider(&guess, other->name);
	}
	if (!is_column)
		return NULL;
	error_at(member->at, "the %s have no '%s'", member->a->text, member->text);
	guess_hint(&guess);
	return invalid_code(member->at);
}

static unsigned int next_index(const struct definition *metric, unsigned int *count,
			       unsigned int limit)
{
	if (*count == limit)
		error_at(metric->at, "there is room for only %u metrics here", limit);
	return (*count)++;
}

static void number_process_metric(struct definition *metric)
{
	for (metric->index = 0; metric->index < ASIMOV_PROCESS_METRICS; metric->index++)
		if (same(asimov_process_metrics[metric->index].name, metric->name))
			return;
	error_at(metric->at, "a process has no metric '%s'", metric->name);
	hint("it has memory_used, busy_time, and device_, encoder_ and decoder_utilization");
}

/* Children have their parent's descriptors, so the parent gets each of their metrics. */
static struct definition *parent_metric(const struct definition *metric, unsigned int *count)
{
	struct definition *parent;

	for_each(candidate, program->scope.definitions)
		if (candidate->role == ASIMOV_ROLE_METRIC && same(candidate->name, metric->name))
			return candidate;
	parent = memcpy(NEW(struct definition), metric, sizeof(*metric));
	parent->next = NULL;
	parent->scope = &program->scope;
	parent->code =
		missing_code(ASICMON_STATUS_UNSUPPORTED, "only its partitions have it", metric->at);
	parent->index = next_index(metric, count, ASICMON_MAX_METRICS);
	APPEND(program->scope.definitions, parent);
	return parent;
}

static void number_child_metric(struct definition *metric, unsigned int *count)
{
	struct definition *parent = parent_metric(metric, count);

	if (metric->unit && parent->unit &&
	    (!same(metric->unit, parent->unit) || metric->exponent != parent->exponent ||
	     (metric->flags ^ parent->flags) & ASIMOV_COUNTER))
		error_at(metric->at, "'%s' must have the unit and kind that it has on line %u",
			 metric->name, parent->at.line);
	parent->flags |= metric->flags & ASIMOV_RESTRICTED;
	/* Its period tells readers how old a record may be. */
	if (metric->period_ms != ASIMOV_ONCE && metric->period_ms > parent->period_ms)
		parent->period_ms = metric->period_ms;
	metric->index = parent->index;
}

void number_metrics(void)
{
	unsigned int device_count = 0, tile_count = 0;

	for (struct scope *scope = &program->scope; scope; scope = scope->next) {
		for_each(metric, scope->definitions) {
			if (metric->role != ASIMOV_ROLE_METRIC)
				continue;
			if (scope->kind == ASIMOV_SCOPE_DEVICE)
				metric->index =
					next_index(metric, &device_count, ASICMON_MAX_METRICS);
			else if (scope->kind == ASIMOV_SCOPE_TILES)
				metric->index =
					next_index(metric, &tile_count, ASICMON_MAX_TILE_METRICS);
			else if (scope->kind == ASIMOV_SCOPE_CHILDREN)
				number_child_metric(metric, &device_count);
			else
				number_process_metric(metric);
		}
	}
}
