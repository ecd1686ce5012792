// SPDX-License-Identifier: MIT
#include "atrace/analysis/tree.h"

#include <sys/param.h>

#include "atrace/analysis/flame.h"
#include "atrace/model/sort.h"
#include "common/array.h"

#define MAX_INDENT 200

static const struct column columns[] = {
	{ "name", "NAME", CELL_TEXT, 0 },    { "depth", NULL, CELL_COUNT, 0 },
	{ "total_ns", "TOTAL", CELL_NS, 0 }, { "share", "SHARE", CELL_RATIO, 0 },
	{ "self_ns", "SELF", CELL_NS, 0 },
};

static const struct sheet_layout layout = { "tree", "Call tree", columns, ARRAY_SIZE(columns),
					    false };

struct branch {
	int64_t total_ns;
	uint32_t first_child, next_sibling;
	bool is_shown;
};

static bool has_more_of_its_own(const void *nodes, uint32_t a, uint32_t b)
{
	return ((const struct flame_node *)nodes)[a].self_ns >
	       ((const struct flame_node *)nodes)[b].self_ns;
}

static bool is_longer(const void *branches, uint32_t a, uint32_t b)
{
	return ((const struct branch *)branches)[a].total_ns >
	       ((const struct branch *)branches)[b].total_ns;
}

static void choose(struct branch *branches, const struct flame *flame, size_t top)
{
	uint32_t *order = sorted_ids(flame->nodes.count, has_more_of_its_own, flame->nodes.at);

	for (size_t i = 0; i < flame->nodes.count && (!top || i < top); i++)
		branches[order[i]].is_shown = flame->nodes.at[order[i]].self_ns > 0;
	for (size_t i = flame->nodes.count; i--;) {
		uint32_t parent = flame->nodes.at[i].parent;

		branches[i].first_child = branches[i].next_sibling = NONE;
		add_ns(&branches[i].total_ns, flame->nodes.at[i].self_ns);
		if (parent == NONE)
			continue;
		add_ns(&branches[parent].total_ns, branches[i].total_ns);
		branches[parent].is_shown |= branches[i].is_shown;
	}
	free(order);
}

static void link_children(struct branch *branches, const struct flame *flame)
{
	uint32_t *order = sorted_ids(flame->nodes.count, is_longer, branches);

	for (size_t i = flame->nodes.count; i--;) {
		uint32_t id = order[i], parent = flame->nodes.at[id].parent;

		if (parent == NONE || !branches[id].is_shown)
			continue;
		branches[id].next_sibling = branches[parent].first_child;
		branches[parent].first_child = id;
	}
	free(order);
}

static const char *indented(struct tree *tree, const char *name, size_t depth)
{
	struct text text = { 0 };
	uint32_t id;

	text_append_repeated(&text, ' ', MIN(depth, MAX_INDENT));
	text_append(&text, name);
	id = strings_intern(&tree->names, whole_text(&text));
	text_free(&text);
	return strings_get(&tree->names, id);
}

/* Stacks can be deeper than ours, so this does not recurse. */
static void add_rows(struct tree *tree, const struct flame *flame, const struct branch *branches,
		     uint32_t root, bool indent)
{
	size_t depth = 0;

	for (uint32_t id = root; id != NONE;) {
		const struct flame_node *node = &flame->nodes.at[id];

		sheet_text(&tree->sheet, indented(tree, node->name, indent ? depth : 0));
		sheet_number(&tree->sheet, depth);
		sheet_number(&tree->sheet, branches[id].total_ns);
		sheet_ratio(&tree->sheet, branches[id].total_ns, branches[root].total_ns);
		sheet_number(&tree->sheet, node->self_ns);
		if (branches[id].first_child != NONE) {
			id = branches[id].first_child;
			depth++;
			continue;
		}
		for (; id != root && branches[id].next_sibling == NONE; depth--)
			id = flame->nodes.at[id].parent;
		id = branches[id].next_sibling;
	}
}

void tree_compute(struct tree *tree, const struct trace *trace, size_t top, bool indent)
{
	struct branch *branches;
	struct flame flame;

	*tree = (struct tree){ .sheet.layout = &layout };
	flame_compute(&flame, trace, &(struct path){ 0 });
	branches = allocate(flame.nodes.count, sizeof(*branches));
	choose(branches, &flame, top);
	link_children(branches, &flame);
	for (uint32_t root = 0; root < FLAME_ROOTS; root++) {
		if (branches[root].is_shown)
			add_rows(tree, &flame, branches, root, indent);
	}
	free(branches);
	flame_free(&flame);
}

void tree_free(struct tree *tree)
{
	sheet_free(&tree->sheet);
	strings_free(&tree->names);
}
