// SPDX-License-Identifier: MIT
/* A loop's probes are on the edges that enter and leave it, so an iteration costs nothing. */
#include "atrace/instrument/body.h"
#include "atrace/model/sort.h"

/* Finding each loop takes time in proportion to its size. */
#define MAX_LOOPS 256

enum visit {
	UNSEEN,
	ON_PATH,
	LEFT,
};

struct edge {
	uint32_t from, to;
};

/* The nodes are the instructions, and one more that leads from every switch to every case. */
struct graph {
	struct body *body;
	uint32_t hub;
	number_list switches, cases;
	VECTOR(struct edge) back_edges;
	uint32_t *member_of; /* by node: the last header whose loop it was found in */
	uint32_t *innermost; /* by node: its loop so far */
	number_list members;
};

static bool is_switch(const struct insn *insn)
{
	return insn->is.kind == INSN_JUMP_INDIRECT && !insn->is_exit;
}

static bool is_case(const struct graph *graph, uint32_t id)
{
	return graph->switches.count && id != graph->body->entry && id != graph->body->start &&
	       graph->body->insns.at[id].marks & (MARK_CASE | MARK_POINTED_AT | MARK_COMPUTED);
}

/* Returns false after the last. One that is not there is NONE. */
static bool successor(const struct graph *graph, uint32_t node, uint32_t which, uint32_t *next)
{
	const struct insn *insn;

	if (node == graph->hub) {
		*next = which < graph->cases.count ? graph->cases.at[which] : NONE;
		return *next != NONE;
	}
	insn = &graph->body->insns.at[node];
	if (which == 0)
		*next = is_switch(insn) ? graph->hub : insn->jumps_to;
	else
		*next = body_falls_into(graph->body, node + 1) ? node + 1 : NONE;
	return which < 2;
}

static void find_back_edges(struct graph *graph)
{
	uint8_t *visits = allocate(graph->hub + 1, 1);
	uint32_t *tried = allocate(graph->hub + 1, sizeof(*tried));
	number_list path = { 0 };

	*vector_add(&path) = graph->body->entry;
	while (path.count) {
		uint32_t node = path.at[path.count - 1], next;

		visits[node] = ON_PATH;
		if (!successor(graph, node, tried[node]++, &next)) {
			visits[node] = LEFT;
			path.count--;
		} else if (next != NONE && visits[next] == UNSEEN) {
			*vector_add(&path) = next;
		} else if (next != NONE && visits[next] == ON_PATH && next != graph->hub) {
			*vector_add(&graph->back_edges) = (struct edge){ node, next };
		}
	}
	free(path.at);
	free(tried);
	free(visits);
}

static void add_member(struct graph *graph, uint32_t header, uint32_t node)
{
	if (graph->member_of[node] != header) {
		graph->member_of[node] = header;
		*vector_add(&graph->members) = node;
	}
}

/* All that leads to a back edge without passing @header. Fails if there is another way in. */
static bool find_members(struct graph *graph, uint32_t header)
{
	const struct body *body = graph->body;

	while (graph->members.count)
		graph->member_of[graph->members.at[--graph->members.count]] = NONE;
	add_member(graph, header, header);
	vector_for_each(edge, &graph->back_edges) {
		if (edge->to == header)
			add_member(graph, header, edge->from);
	}
	for (size_t i = 1; i < graph->members.count; i++) {
		uint32_t node = graph->members.at[i];

		if (node == body->entry)
			return false;
		if (node == graph->hub) {
			vector_for_each(jump, &graph->switches)
				add_member(graph, header, *jump);
			continue;
		}
		if (body_falls_into(body, node))
			add_member(graph, header, node - 1);
		if (is_case(graph, node))
			add_member(graph, header, graph->hub);
		for_each_jumper(jumper, body, node)
			add_member(graph, header, jumper);
	}
	return true;
}

/* A probe for falling into @id would fire also for those who come through a table or a throw. */
static bool probe_arrival(struct graph *graph, uint32_t id, bool is_exit)
{
	struct body *body = graph->body;

	*vector_add(&body->probes) = (struct probe){ id, body->loops.count, ON_ARRIVAL, is_exit };
	return !is_case(graph, id) && !(body->insns.at[id].marks & MARK_LANDING_PAD);
}

static void probe_jump(struct body *body, uint32_t id, bool is_exit)
{
	*vector_add(&body->probes) = (struct probe){ id, body->loops.count, ON_LEAVING, is_exit };
}

static bool probe_exits(struct graph *graph, uint32_t header, uint32_t node)
{
	struct body *body = graph->body;
	const struct insn *insn;

	if (node == graph->hub) {
		vector_for_each(id, &graph->cases) {
			if (graph->member_of[*id] != header)
				return false;
		}
		return true;
	}
	insn = &body->insns.at[node];
	if (insn->is_exit || (insn->jumps_to != NONE && graph->member_of[insn->jumps_to] != header))
		probe_jump(body, node, true);
	if (body_falls_into(body, node + 1) && graph->member_of[node + 1] != header)
		return probe_arrival(graph, node + 1, true);
	return true;
}

static bool probe_edges(struct graph *graph, uint32_t header)
{
	struct body *body = graph->body;

	if (is_case(graph, header))
		return false;
	if ((header == body->entry ||
	     (body_falls_into(body, header) && graph->member_of[header - 1] != header)) &&
	    !probe_arrival(graph, header, false))
		return false;
	for_each_jumper(jumper, body, header) {
		if (graph->member_of[jumper] != header)
			probe_jump(body, jumper, false);
	}
	vector_for_each(node, &graph->members) {
		if (!probe_exits(graph, header, *node))
			return false;
	}
	return true;
}

static void add_loop(struct graph *graph, uint32_t header)
{
	struct body *body = graph->body;
	size_t probes = body->probes.count;

	if (!find_members(graph, header) || !probe_edges(graph, header)) {
		body->probes.count = probes;
		return;
	}
	*vector_add(&body->loops) = (struct loop){ header, graph->innermost[header], true };
	vector_for_each(node, &graph->members)
		graph->innermost[*node] = body->loops.count - 1;
}

static bool is_larger(const void *sizes, uint32_t a, uint32_t b)
{
	return ((const uint32_t *)sizes)[a] > ((const uint32_t *)sizes)[b];
}

static void add_loops(struct graph *graph)
{
	uint32_t *sizes = allocate(graph->hub, sizeof(*sizes));
	number_list headers = { 0 };

	vector_for_each(edge, &graph->back_edges) {
		if (sizes[edge->to] || headers.count == MAX_LOOPS)
			continue;
		*vector_add(&headers) = edge->to;
		find_members(graph, edge->to);
		sizes[edge->to] = graph->members.count;
	}
	sort_ids(headers.at, headers.count, is_larger, sizes);
	vector_for_each(header, &headers)
		add_loop(graph, *header);
	free(headers.at);
	free(sizes);
}

void body_find_loops(struct body *body)
{
	struct graph graph = { .body = body, .hub = body->insns.count };
	size_t bytes = (graph.hub + 1) * sizeof(uint32_t);

	for (uint32_t id = 0; id < graph.hub; id++) {
		if (is_switch(&body->insns.at[id]))
			*vector_add(&graph.switches) = id;
	}
	for (uint32_t id = 0; id < graph.hub; id++) {
		if (is_case(&graph, id))
			*vector_add(&graph.cases) = id;
	}
	find_back_edges(&graph);
	if (graph.back_edges.count) {
		graph.member_of = memset(allocate(bytes, 1), 0xff, bytes);
		graph.innermost = memset(allocate(bytes, 1), 0xff, bytes);
		add_loops(&graph);
	}
	free(graph.member_of);
	free(graph.innermost);
	free(graph.members.at);
	free(graph.back_edges.at);
	free(graph.switches.at);
	free(graph.cases.at);
}
