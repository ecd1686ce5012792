// SPDX-License-Identifier: MIT
/* A symmetric collective ends at about one moment on every rank, whatever their clocks say. */
#include <sys/param.h>

#include "atrace/analysis/collectives.h"
#include "atrace/analysis/median.h"

/* What one rank's collectives say of its clock, against ranks already placed. */
struct evidence {
	time_list offsets;
	int64_t lowest, highest; /* the shifts with which nobody ends before another begins */
};

struct alignment {
	const struct trace *trace;
	const struct collectives *collectives;
	struct rank_clock *clocks;
	bool *placed;
};

static void weigh(const struct alignment *alignment, const struct collective *collective,
		  struct evidence *by_rank)
{
	const struct trace *trace = alignment->trace;
	const struct slice *anchor = NULL;
	int64_t shift = 0;

	vector_for_each(member, &collective->members) {
		uint32_t rank = slice_rank(trace, *member);

		if (!anchor && alignment->placed[rank]) {
			anchor = &trace->slices.at[*member];
			shift = alignment->clocks[rank].shift_ns;
		}
	}
	vector_for_each(member, &collective->members) {
		struct evidence *evidence = &by_rank[slice_rank(trace, *member)];
		const struct slice *slice = &trace->slices.at[*member];

		if (!anchor || alignment->placed[slice_rank(trace, *member)])
			continue;
		*vector_add(&evidence->offsets) = anchor->end + shift - slice->end;
		evidence->lowest = MAX(evidence->lowest, anchor->start + shift - slice->end);
		evidence->highest = MIN(evidence->highest, anchor->end + shift - slice->start);
	}
}

/* Ranks of one host read one clock, which beats any estimate, unless the trace refutes it. */
static int64_t choose_shift(const struct alignment *alignment, uint32_t rank,
			    struct evidence *evidence)
{
	const struct rank *ranks = alignment->trace->ranks.at;

	for (size_t i = 0; ranks[rank].host && i < alignment->trace->ranks.count; i++) {
		int64_t shift = alignment->clocks[i].shift_ns;

		if (alignment->placed[i] && ranks[i].host == ranks[rank].host &&
		    shift >= evidence->lowest && shift <= evidence->highest)
			return shift;
	}
	return median_of(&evidence->offsets);
}

static void place(struct alignment *alignment, uint32_t rank, struct evidence *evidence)
{
	struct rank_clock *clock = &alignment->clocks[rank];

	clock->shift_ns = choose_shift(alignment, rank, evidence);
	vector_for_each(offset, &evidence->offsets)
		*offset = llabs(*offset - clock->shift_ns);
	clock->error_ns = median_of(&evidence->offsets);
	alignment->placed[rank] = true;
}

/* Places every rank that shares a collective with a placed one. Returns whether there was any. */
static bool place_neighbours(struct alignment *alignment)
{
	size_t count = alignment->trace->ranks.count;
	struct evidence *by_rank = allocate(count, sizeof(*by_rank));
	bool any = false;

	for (size_t i = 0; i < count; i++)
		by_rank[i] = (struct evidence){ .lowest = INT64_MIN, .highest = INT64_MAX };
	vector_for_each(collective, &alignment->collectives->all) {
		if (collective->is_symmetric)
			weigh(alignment, collective, by_rank);
	}
	for (size_t i = 0; i < count; i++) {
		if (by_rank[i].offsets.count) {
			place(alignment, i, &by_rank[i]);
			any = true;
		}
		free(by_rank[i].offsets.at);
	}
	free(by_rank);
	return any;
}

/* A recording tells the time of day, as its host's other traces do. */
static void follow_host(struct rank_clock *clocks, const struct trace *trace, size_t loose)
{
	const struct rank *ranks = trace->ranks.at;

	for (size_t i = 0; ranks[loose].host && i < trace->ranks.count; i++) {
		if (i == loose || ranks[i].host != ranks[loose].host ||
		    !(ranks[i].is_recording || ranks[loose].is_recording))
			continue;
		clocks[loose] = (struct rank_clock){ clocks[i].shift_ns, 0 };
		if (clocks[i].error_ns != NO_NUMBER)
			return;
	}
}

void clocks_estimate(struct rank_clock *clocks, const struct collectives *collectives,
		     const struct trace *trace)
{
	struct alignment alignment = {
		trace,
		collectives,
		clocks,
		allocate(trace->ranks.count, sizeof(bool)),
	};

	for (size_t i = 0; i < trace->ranks.count; i++)
		clocks[i] = (struct rank_clock){ 0, NO_NUMBER };
	for (size_t i = 0; i < trace->ranks.count; i++) {
		if (alignment.placed[i])
			continue;
		alignment.placed[i] = true;
		while (place_neighbours(&alignment))
			clocks[i].error_ns = 0;
	}
	for (size_t i = 0; i < trace->ranks.count; i++) {
		if (clocks[i].error_ns == NO_NUMBER)
			follow_host(clocks, trace, i);
	}
	free(alignment.placed);
}
