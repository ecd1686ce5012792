// SPDX-License-Identifier: MIT
#include "atrace/analysis/flame.h"

#include <sys/param.h>

struct builder {
	const struct trace *trace;
	struct flame *flame;
	struct strings names;
	struct map children; /* a parent and an id in @names -> node */
	uint32_t *nodes; /* by host slice */
	int64_t *on_path; /* by slice */
};

static uint32_t child_of(struct builder *builder, uint32_t parent, const char *name)
{
	struct flame *flame = builder->flame;
	uint32_t *id =
		map_at(&builder->children, map_pair(parent, strings_intern(&builder->names, name)));

	if (*id == NONE) {
		*id = flame->nodes.count;
		*vector_add(&flame->nodes) = (struct flame_node){ name, parent, 0, 0 };
	}
	return *id;
}

static void charge(struct builder *builder, uint32_t node, uint32_t slice, int64_t self_ns)
{
	add_ns(&builder->flame->nodes.at[node].self_ns, MAX(self_ns, 0));
	builder->flame->nodes.at[node].critical_ns += MIN(builder->on_path[slice], MAX(self_ns, 0));
}

static void add_thread(struct builder *builder, const struct track *track, int64_t *inner_ns)
{
	const struct trace *trace = builder->trace;

	for (size_t i = 0; i < track->slice_count; i++) {
		uint32_t id = track->slices[i];
		const struct slice *slice = &trace->slices.at[id];
		uint32_t parent =
			slice->parent == NONE ? FLAME_HOST : builder->nodes[slice->parent];

		if (slice->parent != NONE)
			add_ns(&inner_ns[slice->parent], slice_duration(slice));
		/* Steps have a name each, which would split every stack as many ways. */
		if (slice->kind == SLICE_OTHER)
			builder->nodes[id] = parent;
		else if (slice->kind == SLICE_STEP)
			builder->nodes[id] = child_of(builder, parent, "(step)");
		else
			builder->nodes[id] =
				child_of(builder, parent, trace_string(trace, slice->type));
	}
	for (size_t i = 0; i < track->slice_count; i++) {
		uint32_t id = track->slices[i];

		if (trace->slices.at[id].kind != SLICE_OTHER)
			charge(builder, builder->nodes[id], id,
			       slice_duration(&trace->slices.at[id]) - inner_ns[id]);
	}
}

static void add_activities(struct builder *builder)
{
	const struct trace *trace = builder->trace;
	struct flame *flame = builder->flame;
	size_t count = flame->nodes.count;
	uint32_t *mirrors = allocate(count, sizeof(*mirrors));

	/* The device's tree starts as a copy of the host's; what launched nothing stays empty. */
	mirrors[FLAME_HOST] = FLAME_DEVICE;
	for (size_t i = FLAME_ROOTS; i < count; i++)
		mirrors[i] = child_of(builder, mirrors[flame->nodes.at[i].parent],
				      flame->nodes.at[i].name);
	vector_for_each(slice, &trace->slices) {
		uint32_t stack =
			slice->launcher == NONE ? FLAME_HOST : builder->nodes[slice->launcher];

		if (kind_is_activity(slice->kind))
			charge(builder,
			       child_of(builder, mirrors[stack], trace_string(trace, slice->type)),
			       slice - trace->slices.at, slice_duration(slice));
	}
	free(mirrors);
}

static void add_samples(struct builder *builder)
{
	const struct trace *trace = builder->trace;
	uint32_t *nodes = allocate(trace->frames.count, sizeof(*nodes));

	for (size_t i = 0; i < trace->frames.count; i++) {
		const struct frame *frame = &trace->frames.at[i];

		nodes[i] = child_of(builder,
				    frame->caller == NONE ? FLAME_SAMPLES : nodes[frame->caller],
				    trace_string(trace, frame->name));
	}
	vector_for_each(sample, &trace->samples) {
		uint32_t node = sample->frame == NONE ? FLAME_SAMPLES : nodes[sample->frame];

		/* A recorder's own frames, such as [preempted], already say why. */
		if (sample->off_cpu && builder->flame->nodes.at[node].name[0] != '[')
			node = child_of(builder, node, "[blocked]");
		add_ns(&builder->flame->nodes.at[node].self_ns, sample->weight_ns);
	}
	free(nodes);
}

static void add_tallies(struct builder *builder)
{
	const struct trace *trace = builder->trace;
	uint32_t *nodes = allocate(trace->tallies.count, sizeof(*nodes));

	for (size_t i = 0; i < trace->tallies.count; i++) {
		const struct tallied *calls = &trace->tallies.at[i];

		if (calls->is_traced)
			continue;
		nodes[i] =
			child_of(builder, calls->caller == NONE ? FLAME_HOST : nodes[calls->caller],
				 trace_string(trace, calls->name));
		add_ns(&builder->flame->nodes.at[nodes[i]].self_ns, calls->self_ns);
	}
	free(nodes);
}

void flame_compute(struct flame *flame, const struct trace *trace, const struct path *path)
{
	static const char *const roots[FLAME_ROOTS] = { "host", "device", "samples" };
	int64_t *inner_ns = allocate(trace->slices.count, sizeof(*inner_ns));
	struct builder builder = {
		.trace = trace,
		.flame = flame,
		.nodes = allocate(trace->slices.count, sizeof(*builder.nodes)),
		.on_path = path_time_by_slice(path, trace),
	};

	*flame = (struct flame){ 0 };
	for (int i = 0; i < FLAME_ROOTS; i++)
		child_of(&builder, NONE, roots[i]);
	vector_for_each(track, &trace->tracks) {
		if (track->kind == TRACK_HOST)
			add_thread(&builder, track, inner_ns);
	}
	add_activities(&builder);
	add_samples(&builder);
	add_tallies(&builder);
	strings_free(&builder.names);
	map_free(&builder.children);
	free(builder.nodes);
	free(builder.on_path);
	free(inner_ns);
}

void flame_free(struct flame *flame)
{
	free(flame->nodes.at);
}
