// SPDX-License-Identifier: MIT
/*
 * A recording and a framework's own trace of one process are one rank. On shared threads their
 * slices nest in each other, so that an operator owns the device jobs and the waits inside it.
 */
#include <sys/param.h>

#include "atrace/model/build.h"
#include "atrace/model/sort.h"

#define MANY (NONE - 1)

/* The new trace, and where the old one's ranks, tracks and slices are in it. */
struct fusion {
	const struct trace *old;
	struct trace new;
	uint32_t *ranks, *tracks, *slices;
};

static bool share_process(const struct trace *trace, const struct rank *a, const struct rank *b)
{
	struct map pids = { 0 };
	bool shared = false;

	if (a->is_recording == b->is_recording || (a->host && b->host && a->host != b->host) ||
	    a->end < b->start || b->end < a->start)
		return false;
	for (uint32_t i = a->first_track; i < a->first_track + a->track_count; i++) {
		if (trace->tracks.at[i].kind == TRACK_HOST)
			*map_at(&pids, trace->tracks.at[i].pid) = i;
	}
	for (uint32_t i = b->first_track; i < b->first_track + b->track_count; i++)
		shared |= trace->tracks.at[i].kind == TRACK_HOST &&
			  map_has(&pids, trace->tracks.at[i].pid);
	map_free(&pids);
	return shared;
}

/* Gives each rank its one partner, or NONE. Returns whether any has one. */
static bool find_partners(const struct trace *trace, uint32_t *partners)
{
	size_t count = trace->ranks.count;
	bool any = false;

	for (size_t a = 0; a < count; a++) {
		partners[a] = NONE;
		for (size_t b = 0; b < count; b++) {
			if (share_process(trace, &trace->ranks.at[a], &trace->ranks.at[b]))
				partners[a] = partners[a] == NONE ? b : MANY;
		}
	}
	for (size_t a = 0; a < count; a++) {
		if (partners[a] >= count || partners[partners[a]] != a)
			partners[a] = NONE;
		any |= partners[a] != NONE;
	}
	return any;
}

static void add_track(struct fusion *fusion, uint32_t id, struct map *threads)
{
	const struct track *old = &fusion->old->tracks.at[id];
	uint64_t key = map_pair(old->pid, old->tid);
	uint32_t at = old->kind == TRACK_HOST ? map_get(threads, key) : NONE;
	struct track *track;

	if (at == NONE) {
		at = fusion->new.tracks.count;
		track = vector_add(&fusion->new.tracks);
		*track = *old;
		track->rank = fusion->new.ranks.count - 1;
		track->slices = NULL;
		track->slice_count = 0;
		if (old->kind == TRACK_HOST)
			*map_at(threads, key) = at;
	}
	fusion->tracks[id] = at;
	track = &fusion->new.tracks.at[at];
	track->slices = reallocate(track->slices, track->slice_count + old->slice_count,
				   sizeof(*track->slices));
	for (size_t i = 0; i < old->slice_count; i++)
		track->slices[track->slice_count++] = fusion->slices[old->slices[i]];
}

/* Adds rank @id to the new trace's last. */
static void add_part(struct fusion *fusion, uint32_t id, struct map *threads)
{
	const struct trace *old = fusion->old;
	const struct rank *part = &old->ranks.at[id];
	struct trace *new = &fusion->new;
	struct rank *rank = trace_last_rank(new);

	fusion->ranks[id] = new->ranks.count - 1;
	for (uint32_t i = part->first_slice; i < part->first_slice + part->slice_count; i++) {
		fusion->slices[i] = new->slices.count;
		*vector_add(&new->slices) = old->slices.at[i];
		trace_describe_slice(new, i < old->args.count ? old->args.at[i] : 0,
				     slice_shape(old, i));
	}
	for (uint32_t i = 0; i < part->track_count; i++)
		add_track(fusion, part->first_track + i, threads);
	/* Two sets of steps would overlap, so the first stands. */
	for (uint32_t i = 0; !rank->step_count && i < part->step_count; i++)
		*vector_add(&new->steps) = old->steps.at[part->first_step + i];
	rank->slice_count = new->slices.count - rank->first_slice;
	rank->track_count = new->tracks.count - rank->first_track;
	rank->step_count = new->steps.count - rank->first_step;
}

static void add_facts(struct rank *rank, const struct rank *recording)
{
	rank->host = rank->host ?: recording->host;
	if (!rank->numbered && recording->numbered) {
		rank->number = recording->number;
		rank->world_size = recording->world_size;
		rank->numbered = true;
	}
	rank->start = MIN(rank->start, recording->start);
	rank->end = MAX(rank->end, recording->end);
	rank->lost_events += recording->lost_events;
	for (int kind = 0; kind < REPAIR_KINDS; kind++) {
		if (!rank->repairs[kind].count)
			rank->repairs[kind].first_offset = NO_OFFSET;
		rank->repairs[kind].count += recording->repairs[kind].count;
	}
}

static void add_rank(struct fusion *fusion, uint32_t id, uint32_t recording)
{
	struct trace *new = &fusion->new;
	struct rank *rank = vector_add(&new->ranks);
	struct map threads = { 0 };

	*rank = fusion->old->ranks.at[id];
	rank->first_slice = new->slices.count;
	rank->first_track = new->tracks.count;
	rank->first_step = new->steps.count;
	rank->step_count = 0;
	if (!rank->numbered)
		rank->number = new->ranks.count - 1;
	add_part(fusion, id, &threads);
	if (recording != NONE) {
		add_part(fusion, recording, &threads);
		add_facts(rank, &fusion->old->ranks.at[recording]);
	}
	map_free(&threads);
}

#define swap_in(trace, new, member) \
	do { \
		free((trace)->member.at); \
		(trace)->member = (new)->member; \
	} while (0)

#define renumber_all(vector, member, ids) \
	vector_for_each(item_, vector) \
	item_->member = item_->member == NONE ? NONE : (ids)[item_->member]

static void renumber(struct trace *trace, const struct fusion *fusion)
{
	const uint32_t *slices = fusion->slices, *tracks = fusion->tracks;

	renumber_all(&trace->slices, track, tracks);
	renumber_all(&trace->slices, launcher, slices);
	renumber_all(&trace->steps, slice, slices);
	renumber_all(&trace->waits, slice, slices);
	renumber_all(&trace->waits, on_track, tracks);
	renumber_all(&trace->waits, recorded_by, slices);
	renumber_all(&trace->states, thread, tracks);
	renumber_all(&trace->states, slice, slices);
	renumber_all(&trace->states, waker, tracks);
	renumber_all(&trace->states, activity, slices);
	renumber_all(&trace->completions, activity, slices);
	renumber_all(&trace->completions, call, slices);
	renumber_all(&trace->track_clocks, track, tracks);
	renumber_all(&trace->flows, from, slices);
	renumber_all(&trace->flows, to, slices);
	renumber_all(&trace->instants, track, tracks);
	renumber_all(&trace->counters, track, tracks);
	renumber_all(&trace->samples, track, tracks);
	renumber_all(&trace->tallies, rank, fusion->ranks);
	renumber_all(&trace->probings, rank, fusion->ranks);
	renumber_all(&trace->notes, rank, fusion->ranks);
}

static bool has_lower_thread(const void *states, uint32_t a, uint32_t b)
{
	return ((const struct state *)states)[a].thread < ((const struct state *)states)[b].thread;
}

static void sort_states(struct trace *trace)
{
	uint32_t *order = sorted_ids(trace->states.count, has_lower_thread, trace->states.at);
	struct trace sorted = { 0 };

	for (size_t i = 0; i < trace->states.count; i++)
		*vector_add(&sorted.states) = trace->states.at[order[i]];
	swap_in(trace, &sorted, states);
	free(order);
}

static void fuse(struct trace *trace, const uint32_t *partners)
{
	struct fusion fusion = {
		.old = trace,
		.ranks = allocate(trace->ranks.count, sizeof(uint32_t)),
		.tracks = allocate(trace->tracks.count, sizeof(uint32_t)),
		.slices = allocate(trace->slices.count, sizeof(uint32_t)),
	};

	for (size_t i = 0; i < trace->ranks.count; i++) {
		if (partners[i] == NONE || !trace->ranks.at[i].is_recording)
			add_rank(&fusion, i, partners[i]);
	}
	vector_for_each(track, &trace->tracks)
		free(track->slices);
	swap_in(trace, &fusion.new, ranks);
	swap_in(trace, &fusion.new, tracks);
	swap_in(trace, &fusion.new, slices);
	swap_in(trace, &fusion.new, args);
	swap_in(trace, &fusion.new, shapes);
	swap_in(trace, &fusion.new, steps);
	renumber(trace, &fusion);
	sort_states(trace);
	trace_arrange(trace);
	free(fusion.ranks);
	free(fusion.tracks);
	free(fusion.slices);
}

void trace_fuse_ranks(struct trace *trace)
{
	uint32_t *partners = allocate(trace->ranks.count, sizeof(*partners));

	if (find_partners(trace, partners))
		fuse(trace, partners);
	free(partners);
}
