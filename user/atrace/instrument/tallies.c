// SPDX-License-Identifier: MIT
/* Calls added up as they end, for each function or for each path of calls. */
#include <math.h>
#include <sys/param.h>

#include "atrace/instrument/call_thread.h"

/* Beyond so many in a process, a new path is counted as if nothing had called it. */
#define MAX_PATHS 500000
#define TALLY_MAX_BYTES ((11 + MEASURES) * VARINT_MAX_BYTES)

/* A recursive call joins the one it lies within, so depth adds no paths. */
static uint32_t find_on_path(const struct call_process *process, uint32_t caller, uint32_t site)
{
	while (caller != NONE && process->tallies.at[caller].site != site)
		caller = process->tallies.at[caller].caller;
	return caller;
}

static uint32_t tally_for(struct call_process *process, uint32_t caller, uint32_t site)
{
	uint32_t id = map_get(&process->callees, map_pair(caller, site));

	if (id != NONE)
		return id;
	id = find_on_path(process, caller, site);
	if (id == NONE && process->tallies.count >= MAX_PATHS) {
		caller = NONE;
		id = map_get(&process->callees, map_pair(caller, site));
	}
	if (id == NONE) {
		id = process->tallies.count;
		*vector_add(&process->tallies) =
			(struct call_tally){ .site = site, .caller = caller, .min_ns = INT64_MAX };
	}
	*map_at(&process->callees, map_pair(caller, site)) = id;
	return id;
}

static uint32_t *depth_of(struct call_thread *thread, const struct call *call)
{
	uint32_t rank = thread->calls->sites->list.at[call->site].rank;

	while (thread->depths.count <= rank)
		*vector_add(&thread->depths) = 0;
	return &thread->depths.at[rank];
}

void tally_open(struct call_thread *thread, struct call *call, const struct call *caller)
{
	bool has_caller = caller && thread->calls->output == OUTPUT_TREE_PROFILE;

	call->tally = tally_for(thread->process, has_caller ? caller->tally : NONE, call->site);
	call->is_outermost = !(*depth_of(thread, call))++;
	call->inner_ns = 0;
	memcpy(call->readings, thread->next_readings, sizeof(call->readings));
}

void tally_park(struct call_thread *thread, const struct call *call)
{
	--*depth_of(thread, call);
}

void tally_close(struct call_thread *thread, const struct call *call, int64_t end,
		 const uint64_t *readings, bool is_estimated)
{
	struct call_tally *tally = &thread->process->tallies.at[call->tally];
	int64_t ns = end - call->start;
	double distance = ns - tally->mean_ns;

	if (!call->is_parked)
		tally_park(thread, call);
	tally->count++;
	tally->estimated += is_estimated;
	tally->self_ns += MAX(ns - call->inner_ns, 0);
	tally->min_ns = MIN(tally->min_ns, ns);
	if (ns >= tally->max_ns) {
		tally->max_ns = ns;
		tally->slowest_start = call->start;
	}
	tally->mean_ns += distance / (int64_t)tally->count;
	tally->squares += distance * (ns - tally->mean_ns);
	if (!call->is_outermost)
		return;
	tally->total_ns += ns;
	for_each_measure(measure, thread->calls->measures)
		tally->measured[measure] += growth(call->readings[measure], readings[measure]);
}

static uint8_t *put_tally(uint8_t *out, const struct calls *calls,
			  const struct call_process *process, const struct call_tally *tally)
{
	out = put_varint(out, calls->sites->list.at[tally->site].label);
	out = put_varint(out,
			 tally->caller == NONE ? 0 : tally - process->tallies.at - tally->caller);
	out = put_varint(out, tally->count);
	out = put_varint(out, tally->estimated);
	out = put_varint(out, tally->total_ns);
	out = put_varint(out, tally->self_ns);
	out = put_varint(out, tally->min_ns);
	out = put_varint(out, tally->max_ns);
	out = put_varint(out, tally->slowest_start - process->first_time);
	out = put_varint(out, llround(tally->mean_ns * TALLY_SCALE));
	out = put_varint(out, llround(sqrt(fmax(tally->squares, 0) / tally->count) * TALLY_SCALE));
	for_each_measure(measure, calls->measures)
		out = put_varint(out, tally->measured[measure]);
	return out;
}

void tallies_write(const struct calls *calls, const struct call_process *process)
{
	uint8_t *chunk = allocate(CALL_CHUNK_BYTES, 1);

	for (size_t next = 0; next < process->tallies.count;) {
		uint8_t *out = put_varint(chunk, process->pid);

		out = put_varint(out, calls->measures);
		out = put_varint(out, calls->output == OUTPUT_TRACE);
		out = put_varint(out, process->first_time);
		out = put_varint(out, process->last_time - process->first_time);
		out = put_varint(out, next);
		while (next < process->tallies.count &&
		       out - chunk <= CALL_CHUNK_BYTES - TALLY_MAX_BYTES)
			out = put_tally(out, calls, process, &process->tallies.at[next++]);
		recorder_chunk(calls->sites->recorder, CHUNK_TALLIES, process->pid, chunk,
			       out - chunk);
	}
	free(chunk);
}
