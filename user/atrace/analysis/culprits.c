// SPDX-License-Identifier: MIT
#include "atrace/analysis/culprits.h"

#include <sys/param.h>

#include "atrace/analysis/causes.h"

void culprits_init(struct culprits *culprits, const struct trace *trace)
{
	*culprits = (struct culprits){ .trace = trace };
	tile_report_compute(&culprits->tiles, trace);
}

void culprits_free(struct culprits *culprits)
{
	tile_report_free(&culprits->tiles);
	free(culprits->totals.at);
	map_free(&culprits->total_ids);
}

static struct blame find_blame(const struct culprits *culprits, const struct segment *segment)
{
	const struct trace *trace = culprits->trace;
	const struct slice *slice =
		segment->slice == NONE ? NULL : &trace->slices.at[segment->slice];
	const struct state *state = segment->state;
	int64_t ns = segment->end - segment->start;

	if (state && state->kind == STATE_QUEUED)
		return (struct blame){ CULPRIT_CPU, state->who, state->who ? ns : 0 };
	if (segment->kind == SEGMENT_WAIT && ((state && state_waits_for_lock(trace, state)) ||
					      (slice && slice_waits_for_lock(trace, slice))))
		return (struct blame){ CULPRIT_LOCK, state ? state->who : 0, ns };
	if (segment->kind == SEGMENT_DEVICE && slice)
		return (struct blame){ CULPRIT_TILE, slice->track,
				       MIN(tile_excess_ns(&culprits->tiles, slice), ns) };
	return (struct blame){ 0 };
}

struct blame culprits_weigh(struct culprits *culprits, const struct segment *segment)
{
	struct blame blame = find_blame(culprits, segment), *total;
	uint32_t *id;

	if (!blame.ns)
		return blame;
	id = map_at(&culprits->total_ids, map_pair(blame.kind, blame.who));
	if (*id == NONE) {
		*id = culprits->totals.count;
		*vector_add(&culprits->totals) = (struct blame){ blame.kind, blame.who, 0 };
	}
	total = &culprits->totals.at[*id];
	total->ns += blame.ns;
	if (total->ns > culprits->worst[blame.kind].ns)
		culprits->worst[blame.kind] = *total;
	return blame;
}

void culprits_describe(const struct culprits *culprits, enum culprit_kind kind, struct text *out)
{
	const struct trace *trace = culprits->trace;
	uint32_t who = culprits->worst[kind].who;

	if (kind == CULPRIT_TILE) {
		text_append(out, "Jobs on the path take longer than on other tiles, mostly on ");
		append_tile_name(out, trace, who);
	} else if (kind == CULPRIT_CPU) {
		text_printf(out, "A thread on the path waits for a processor, mostly behind %.64s",
			    trace_string(trace, who));
	} else {
		text_append(out, "The critical path waits for a lock");
		if (who)
			text_printf(out, ", mostly until %.64s wakes it", trace_string(trace, who));
	}
}
