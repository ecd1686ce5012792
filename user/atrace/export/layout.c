// SPDX-License-Identifier: MIT
#include "atrace/export/layout.h"

#include <inttypes.h>

#define PATH_MARK "\"on_critical_path\":true"
/* A slice tries this many lanes before it opens another, which bounds the cost of wild overlap. */
#define MAX_TRIES 256

/* The ends of the slices that are open in a lane, the innermost last. */
typedef VECTOR(int64_t) open_ends;

static bool fits(open_ends *open, const struct slice *slice)
{
	while (open->count && open->at[open->count - 1] <= slice->start)
		open->count--;
	return !open->count || slice->end <= open->at[open->count - 1];
}

static void place_track(struct layout *layout, uint32_t id, uint32_t process)
{
	const struct trace *trace = layout->trace;
	const struct track *track = &trace->tracks.at[id];
	VECTOR(open_ends) stacks = { 0 };
	size_t first = layout->lanes.count;

	layout->first_lanes[id] = first;
	*vector_add(&layout->lanes) = (struct lane){ id, 0, .process = process };
	*vector_add(&stacks) = (open_ends){ 0 };
	for (size_t i = 0; i < track->slice_count; i++) {
		uint32_t at = track->slices[i], number = 0;
		const struct slice *slice = &trace->slices.at[at];

		layout->slice_lanes[at] = NONE;
		if (slice->kind == SLICE_OTHER &&
		    strcmp(trace_string(trace, slice->category), PATH_CATEGORY) == 0)
			continue;
		while (number < stacks.count && !fits(&stacks.at[number], slice))
			number = number + 1 < MAX_TRIES ? number + 1 : stacks.count;
		if (number == stacks.count) {
			*vector_add(&layout->lanes) =
				(struct lane){ id, number, .process = process };
			*vector_add(&stacks) = (open_ends){ 0 };
		}
		layout->slice_lanes[at] = first + number;
		layout->depths[at] = stacks.at[number].count;
		*vector_add(&stacks.at[number]) = slice->end;
		*vector_add(&layout->lanes.at[first + number].slices) = at;
	}
	vector_for_each(stack, &stacks)
		free(stack->at);
	free(stacks.at);
}

static void find_arrows(struct layout *layout)
{
	const struct trace *trace = layout->trace;
	const struct slice *slices = trace->slices.at;

	vector_for_each(flow, &trace->flows) {
		if (slices[flow->to].launcher == NONE && layout->slice_lanes[flow->from] != NONE &&
		    layout->slice_lanes[flow->to] != NONE)
			*vector_add(&layout->arrows) = *flow;
	}
	for (size_t i = 0; i < trace->slices.count; i++) {
		uint32_t call = slices[i].launcher;

		if (call != NONE && kind_is_activity(slices[i].kind) &&
		    layout->slice_lanes[call] != NONE)
			*vector_add(&layout->arrows) =
				(struct flow){ 0, 0, call, i, slices[call].start, slices[i].start };
	}
}

void layout_compute(struct layout *layout, const struct trace *trace)
{
	struct map processes = { 0 };

	*layout = (struct layout){
		.trace = trace,
		.first_lanes = allocate(trace->tracks.count, sizeof(uint32_t)),
		.slice_lanes = allocate(trace->slices.count, sizeof(uint32_t)),
		.depths = allocate(trace->slices.count, sizeof(uint32_t)),
	};
	for (size_t i = 0; i < trace->tracks.count; i++) {
		const struct track *track = &trace->tracks.at[i];
		uint32_t *process = map_at(&processes, map_pair(track->rank, track->pid));

		if (*process == NONE) {
			*process = layout->processes.count;
			*vector_add(&layout->processes) = i;
		}
		place_track(layout, i, *process);
	}
	map_free(&processes);
	if (trace->keep & KEEP_FLOWS)
		find_arrows(layout);
}

void layout_free(struct layout *layout)
{
	vector_for_each(lane, &layout->lanes)
		free(lane->slices.at);
	free(layout->lanes.at);
	free(layout->processes.at);
	free(layout->first_lanes);
	free(layout->slice_lanes);
	free(layout->depths);
	free(layout->arrows.at);
}

const char *layout_process_name(const struct layout *layout, uint32_t process, struct text *buffer)
{
	const struct trace *trace = layout->trace;
	const struct track *track = &trace->tracks.at[layout->processes.at[process]];

	text_clear(buffer);
	if (track->process_name)
		text_append(buffer, trace_string(trace, track->process_name));
	else
		text_printf(buffer, "%s %s", track->kind == TRACK_DEVICE ? "device" : "process",
			    trace_string(trace, track->pid));
	if (track->process_label)
		text_printf(buffer, " (%s)", trace_string(trace, track->process_label));
	if (trace->ranks.count > 1)
		text_printf(buffer, ", rank %" PRId64, trace->ranks.at[track->rank].number);
	return whole_text(buffer);
}

const char *layout_lane_name(const struct layout *layout, uint32_t lane, struct text *buffer)
{
	static const char *const nouns[TRACK_KINDS] = { "thread", "queue", "async" };
	const struct trace *trace = layout->trace;
	const struct track *track = &trace->tracks.at[layout->lanes.at[lane].track];

	text_clear(buffer);
	if (track->thread_name)
		text_append(buffer, trace_string(trace, track->thread_name));
	else
		text_printf(buffer, "%s %s", nouns[track->kind], trace_string(trace, track->tid));
	if (layout->lanes.at[lane].number)
		text_printf(buffer, " (overlap %u)", layout->lanes.at[lane].number);
	return whole_text(buffer);
}

void append_slice_args(struct text *out, const struct trace *trace, uint32_t slice, bool on_path)
{
	const char *args = slice_args(trace, slice), *members = *args ? args + 1 : "}";
	int64_t correlation = trace->slices.at[slice].correlation;
	size_t empty = out->length + 1;

	members += starts_with(members, PATH_MARK) ? strlen(PATH_MARK) : 0;
	members += strspn(members, ", \t\r\n");
	text_append(out, on_path ? "{" PATH_MARK : "{");
	if (correlation != NO_CORRELATION && !strstr(args, "\"correlation"))
		text_printf(out, "%s\"correlation\":%" PRId64, on_path ? "," : "", correlation);
	if (out->length == empty && *members == '}') {
		out->length--;
		return;
	}
	if (out->length > empty && *members != '}')
		text_append_char(out, ',');
	text_append(out, members);
}
