// SPDX-License-Identifier: MIT
/* Building the syntax tree, with a bound on its depth that later passes rely on. */
#include "syntax.h"

static unsigned int deepest(const struct node *list, unsigned int depth)
{
	for_each(item, list)
		if (item->depth > depth)
			depth = item->depth;
	return depth;
}

struct node *new_node(enum node_kind kind, struct span at, struct node *a, struct node *b,
		      struct node *c)
{
	struct node *node = NEW(struct node);

	*node = (struct node){ .kind = kind, .at = at, .a = a, .b = b, .c = c };
	node->depth = 1 + deepest(a, deepest(b, deepest(c, 0)));
	if (node->depth > MAX_EXPRESSION_DEPTH)
		fatal_at(at, "nested more than %d operations deep", MAX_EXPRESSION_DEPTH);
	return node;
}

struct node *named_node(enum node_kind kind, const struct node *name, struct node *a,
			struct node *b, struct node *c)
{
	struct node *node = new_node(kind, name->at, a, b, c);

	node->text = name->text;
	node->length = name->length;
	return node;
}

struct node *synthetic(enum node_kind kind, const char *text, struct span at, struct node *a)
{
	struct node *node = new_node(kind, at, a, NULL, NULL);

	node->text = text;
	node->length = text ? strlen(text) : 0;
	return node;
}

struct node *append_node(struct node *list, struct node *item)
{
	if (!list || !item)
		return list ?: item;
	(list->last ?: list)->next = item;
	list->last = item;
	return list;
}

unsigned int count_nodes(const struct node *list)
{
	unsigned int count = 0;

	for_each(item, list)
		count++;
	return count;
}
