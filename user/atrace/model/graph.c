// SPDX-License-Identifier: MIT
#include "atrace/model/graph.h"

#include "atrace/model/map.h"

enum visit {
	UNSEEN,
	OPEN,
	DONE,
};

/* Depth first, with a stack of its own, as a model may be one chain of a million nodes. */
uint32_t graph_sort(struct graph *graph)
{
	size_t count = graph->nodes.count, depth = 0;
	uint32_t *stack = allocate(count, sizeof(*stack)), *next = allocate(count, sizeof(*next));
	enum visit *visits = allocate(count, sizeof(*visits));
	uint32_t root = 0, cycle = NONE;

	while (cycle == NONE && (depth || root < count)) {
		uint32_t top = depth ? stack[depth - 1] : NONE, id;

		if (depth && next[top] == graph->nodes.at[top].inputs.count) {
			visits[top] = DONE;
			*vector_add(&graph->order) = top;
			depth--;
			continue;
		}
		id = depth ? graph->nodes.at[top].inputs.at[next[top]++] : root++;
		if (visits[id] == OPEN) {
			cycle = id;
		} else if (visits[id] == UNSEEN) {
			visits[id] = OPEN;
			stack[depth++] = id;
		}
	}
	free(visits);
	free(next);
	free(stack);
	return cycle;
}

void graph_free(struct graph *graph)
{
	vector_for_each(node, &graph->nodes)
		free(node->inputs.at);
	free(graph->nodes.at);
	free(graph->order.at);
	strings_free(&graph->strings);
}
