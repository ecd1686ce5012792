// SPDX-License-Identifier: MIT
#include "atrace/analysis/costs.h"

#include <sys/param.h>

struct open_slice {
	uint32_t id;
	uint32_t holder; /* the depth of the nearest around it that is no function */
	uint32_t children, last_child_type;
	int64_t covered_until; /* by its children, which may overlap */
	struct cost cost;
};

struct walk {
	const struct trace *trace;
	cost_visitor *visit;
	void *context;
	int64_t *launched_ns; /* by slice */
	uint32_t *open_of_type;
	VECTOR(struct open_slice) stack;
};

static void cover(struct open_slice *outer, const struct slice *slice)
{
	int64_t from = MAX(slice->start, outer->covered_until);

	if (slice->end > from) {
		outer->cost.self_ns -= slice->end - from;
		outer->covered_until = slice->end;
	}
	outer->children++;
	outer->last_child_type = slice->type;
}

static void enter(struct walk *walk, uint32_t id)
{
	const struct slice *slices = walk->trace->slices.at, *slice = &slices[id];
	int64_t launched = walk->launched_ns[id];
	uint32_t holder = NONE;

	if (walk->stack.count) {
		struct open_slice *parent = &walk->stack.at[walk->stack.count - 1];

		holder = walk->stack.count - 1;
		if (slices[parent->id].kind == SLICE_FUNCTION) {
			cover(parent, slice);
			holder = parent->holder;
		}
	}
	if (holder != NONE && slice->kind != SLICE_FUNCTION)
		cover(&walk->stack.at[holder], slice);
	*vector_add(&walk->stack) = (struct open_slice){
		.id = id,
		.holder = holder,
		.cost.self_ns = slice_duration(slice),
		.cost.device_ns = launched,
		.cost.self_device_ns = launched,
		.cost.is_recursive = walk->open_of_type[slice->type]++,
	};
}

static void leave(struct walk *walk)
{
	struct open_slice *open = &walk->stack.at[--walk->stack.count];
	const struct slice *slice = &walk->trace->slices.at[open->id];

	walk->open_of_type[slice->type]--;
	open->cost.only_redispatches = open->children == 1 && open->last_child_type == slice->type;
	walk->visit(walk->context, open->id, &open->cost);
	if (!walk->stack.count)
		return;
	add_ns(&open[-1].cost.device_ns, open->cost.device_ns);
	if (slice->kind != SLICE_OPERATOR)
		add_ns(&open[-1].cost.self_device_ns, open->cost.self_device_ns);
}

static void walk_track(struct walk *walk, const struct track *track)
{
	for (size_t i = 0; i < track->slice_count; i++) {
		uint32_t id = track->slices[i], parent = walk->trace->slices.at[id].parent;

		while (walk->stack.count && walk->stack.at[walk->stack.count - 1].id != parent)
			leave(walk);
		enter(walk, id);
	}
	while (walk->stack.count)
		leave(walk);
}

void costs_visit(const struct trace *trace, cost_visitor *visit, void *context)
{
	struct walk walk = {
		.trace = trace,
		.visit = visit,
		.context = context,
		.launched_ns = allocate(trace->slices.count, sizeof(*walk.launched_ns)),
		.open_of_type =
			allocate(strings_count(&trace->strings), sizeof(*walk.open_of_type)),
	};

	vector_for_each(track, &trace->tracks) {
		for (size_t i = 0; track->kind == TRACK_DEVICE && i < track->slice_count; i++) {
			const struct slice *slice = &trace->slices.at[track->slices[i]];

			if (slice->launcher != NONE && kind_is_activity(slice->kind))
				add_ns(&walk.launched_ns[slice->launcher], slice_duration(slice));
		}
	}
	vector_for_each(track, &trace->tracks)
		walk_track(&walk, track);
	free(walk.launched_ns);
	free(walk.open_of_type);
	free(walk.stack.at);
}
