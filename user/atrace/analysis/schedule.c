// SPDX-License-Identifier: MIT
#include "atrace/analysis/schedule.h"

#include <sys/param.h>

#include "atrace/analysis/costs.h"
#include "atrace/analysis/spread.h"
#include "atrace/model/sort.h"
#include "common/array.h"

struct stopwatch {
	const struct trace *trace;
	struct schedule *schedule;
	const char *step;
	struct strings names;
	struct map nodes; /* an id in @names -> its node */
	VECTOR(int64_t) * durations; /* by node */
};

struct join {
	uint32_t node, early;
	int64_t imbalance;
};

static uint32_t node_of(struct stopwatch *watch, const char *name)
{
	static const char suffix[] = "_kernel_time"; /* ONNX Runtime's */
	size_t length = strlen(name);

	if (length >= strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0)
		length -= strlen(suffix);
	return map_get(&watch->nodes, strings_intern_bytes(&watch->names, name, length));
}

static void time_operator(void *context, uint32_t id, const struct cost *cost)
{
	struct stopwatch *watch = context;
	const struct trace *trace = watch->trace;
	const struct slice *slice = &trace->slices.at[id];
	uint32_t step, node;

	if (slice->kind != SLICE_OPERATOR)
		return;
	step = trace_step_of(trace, slice);
	if (watch->step &&
	    (step == NONE || !step_is_named(trace, &trace->steps.at[step], watch->step)))
		return;
	node = node_of(watch, trace_string(trace, slice->name));
	if (node != NONE) {
		/* A host that only launches a node's kernels is done long before the node is. */
		*vector_add(&watch->durations[node]) = MAX(slice_duration(slice), cost->device_ns);
		watch->schedule->timings[node].on_device |= cost->device_ns > slice_duration(slice);
	} else if (slice->parent == NONE || trace_operator_of(trace, slice->parent) == NONE) {
		add_ns(&watch->schedule->foreign_ns, slice_duration(slice));
	}
	add_ns(&watch->schedule->operator_ns, cost->self_ns);
}

static void measure(struct schedule *schedule, const struct trace *trace, const char *step)
{
	const struct graph *graph = schedule->graph;
	struct stopwatch watch = { trace, schedule, .step = step };

	watch.durations = allocate(graph->nodes.count, sizeof(*watch.durations));
	for (size_t i = 0; i < graph->nodes.count; i++) {
		const char *name = strings_get(&graph->strings, graph->nodes.at[i].name);

		*map_at(&watch.nodes, strings_intern(&watch.names, name)) = i;
	}
	costs_visit(trace, time_operator, &watch);
	for (size_t i = 0; i < graph->nodes.count; i++) {
		struct timing *timing = &schedule->timings[i];
		struct spread spread;

		timing->calls = watch.durations[i].count;
		if (!timing->calls)
			continue;
		/* The median leaves out the first run's warming up. */
		spread_of(&spread, watch.durations[i].at, timing->calls);
		timing->duration = spread.p50;
		add_ns(&schedule->work_ns, timing->duration);
		schedule->measured++;
		free(watch.durations[i].at);
	}
	free(watch.durations);
	map_free(&watch.nodes);
	strings_free(&watch.names);
}

static int64_t finish(const struct timing *timing)
{
	int64_t end = timing->start;

	add_ns(&end, timing->duration);
	return end;
}

/* Returns the node that ends last. */
static uint32_t find_starts(struct schedule *schedule)
{
	struct timing *timings = schedule->timings;
	uint32_t last = 0;

	vector_for_each(id, &schedule->graph->order) {
		struct timing *timing = &timings[*id];

		timing->waits_for = NONE;
		vector_for_each(input, &schedule->graph->nodes.at[*id].inputs) {
			if (timing->waits_for == NONE || finish(&timings[*input]) > timing->start) {
				timing->start = finish(&timings[*input]);
				timing->waits_for = *input;
			}
		}
		if (finish(timing) > schedule->path.end) {
			schedule->path.end = finish(timing);
			last = *id;
		}
	}
	return last;
}

static void find_slack(struct schedule *schedule)
{
	const struct graph *graph = schedule->graph;
	struct timing *timings = schedule->timings;

	for (size_t i = 0; i < graph->nodes.count; i++)
		timings[i].slack = schedule->path.end - finish(&timings[i]);
	for (size_t i = graph->order.count; i--;) {
		const struct timing *timing = &timings[graph->order.at[i]];

		vector_for_each(input, &graph->nodes.at[graph->order.at[i]].inputs)
			timings[*input].slack =
				MIN(timings[*input].slack,
				    timing->start - finish(&timings[*input]) + timing->slack);
	}
}

static const char *node_name(const struct schedule *schedule, uint32_t id)
{
	return strings_get(&schedule->graph->strings, schedule->graph->nodes.at[id].name);
}

void schedule_compute(struct schedule *schedule, const struct graph *graph,
		      const struct trace *trace, const char *step)
{
	VECTOR(uint32_t) chain = { 0 };

	*schedule = (struct schedule){
		graph,
		.timings = allocate(graph->nodes.count, sizeof(*schedule->timings)),
	};
	measure(schedule, trace, step);
	for (uint32_t id = find_starts(schedule); id != NONE; id = schedule->timings[id].waits_for)
		*vector_add(&chain) = id;
	find_slack(schedule);
	while (chain.count) {
		uint32_t id = chain.at[--chain.count];
		const struct timing *timing = &schedule->timings[id];

		if (finish(timing) > timing->start)
			*vector_add(&schedule->path.segments) = (struct segment){
				timing->start,
				finish(timing),
				node_name(schedule, id),
				NONE,
				NONE,
				timing->on_device ? SEGMENT_DEVICE : SEGMENT_HOST,
				NULL,
			};
	}
	free(chain.at);
}

void schedule_free(struct schedule *schedule)
{
	free(schedule->timings);
	path_free(&schedule->path);
}

static bool matters_more(const void *timings, uint32_t first, uint32_t second)
{
	const struct timing *a = (const struct timing *)timings + first;
	const struct timing *b = (const struct timing *)timings + second;

	return a->slack != b->slack ? a->slack < b->slack : a->duration > b->duration;
}

void schedule_fill_nodes(const struct schedule *schedule, struct sheet *sheet)
{
	static const struct column columns[] = {
		{ "name", "NODE", CELL_TEXT, 0 },	  { "duration_ns", "TIME", CELL_NS, 0 },
		{ "start_ns", "EARLIEST", CELL_TIME, 0 }, { "slack_ns", "SLACK", CELL_NS, 0 },
		{ "calls", "CALLS", CELL_COUNT, 0 },	  { "type", "TYPE", CELL_TEXT, 0 },
	};
	static const struct sheet_layout layout = {
		"nodes", "Nodes", columns, ARRAY_SIZE(columns), false,
	};
	const struct graph *graph = schedule->graph;
	uint32_t *order = sorted_ids(graph->nodes.count, matters_more, schedule->timings);

	*sheet = (struct sheet){ .layout = &layout };
	for (size_t i = 0; i < graph->nodes.count; i++) {
		const struct timing *timing = &schedule->timings[order[i]];

		sheet_text(sheet, node_name(schedule, order[i]));
		sheet_number(sheet, timing->calls ? timing->duration : NO_NUMBER);
		sheet_number(sheet, timing->start);
		sheet_number(sheet, timing->slack);
		sheet_number(sheet, timing->calls);
		sheet_text(sheet, strings_get(&graph->strings, graph->nodes.at[order[i]].type));
	}
	free(order);
}

/* Whether @id is a branch beside @late: it took time, and @late does not come from it. */
static bool is_parallel(const struct schedule *schedule, uint32_t id, uint32_t late)
{
	int64_t ready = finish(&schedule->timings[id]);

	while (late != NONE && late != id && finish(&schedule->timings[late]) >= ready)
		late = schedule->timings[late].waits_for;
	return ready && late != id;
}

static bool is_less_balanced(const void *joins, uint32_t a, uint32_t b)
{
	return ((const struct join *)joins)[a].imbalance >
	       ((const struct join *)joins)[b].imbalance;
}

void schedule_fill_joins(const struct schedule *schedule, struct sheet *sheet)
{
	static const struct column columns[] = {
		{ "name", "JOIN", CELL_TEXT, 0 },
		{ "imbalance_ns", "IMBALANCE", CELL_NS, 0 },
		{ "slack_ns", "SLACK", CELL_NS, 0 },
		{ "late", "LATE-BRANCH", CELL_TEXT, 0 },
		{ "early", "EARLY-BRANCH", CELL_TEXT, 0 },
	};
	static const struct sheet_layout layout = {
		"joins", "Parallel branches", columns, ARRAY_SIZE(columns), false,
	};
	const struct timing *timings = schedule->timings;
	VECTOR(struct join) joins = { 0 };
	uint32_t *order;

	*sheet = (struct sheet){ .layout = &layout };
	vector_for_each(id, &schedule->graph->order) {
		vector_for_each(input, &schedule->graph->nodes.at[*id].inputs) {
			if (is_parallel(schedule, *input, timings[*id].waits_for))
				*vector_add(&joins) = (struct join){
					*id,
					*input,
					timings[*id].start - finish(&timings[*input]),
				};
		}
	}
	order = sorted_ids(joins.count, is_less_balanced, joins.at);
	for (size_t i = 0; i < joins.count; i++) {
		const struct join *join = &joins.at[order[i]];

		sheet_text(sheet, node_name(schedule, join->node));
		sheet_number(sheet, join->imbalance);
		sheet_number(sheet, timings[join->node].slack);
		sheet_text(sheet, node_name(schedule, timings[join->node].waits_for));
		sheet_text(sheet, node_name(schedule, join->early));
	}
	free(order);
	free(joins.at);
}
