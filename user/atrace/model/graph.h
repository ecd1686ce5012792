/* SPDX-License-Identifier: MIT */
/* A model's dependency graph. */
#ifndef ATRACE_MODEL_GRAPH_H
#define ATRACE_MODEL_GRAPH_H

#include "atrace/model/strings.h"

struct graph_node {
	uint32_t name, type; /* in graph.strings */
	VECTOR(uint32_t) inputs; /* the nodes that it reads from, each once */
};

/* One filled with zeros is empty. */
struct graph {
	struct strings strings;
	VECTOR(struct graph_node) nodes;
	VECTOR(uint32_t) order; /* every node, after its inputs */
};

/* Fills graph.order. Returns NONE, or a node that depends on itself. */
uint32_t graph_sort(struct graph *graph);
void graph_free(struct graph *graph);

#endif
