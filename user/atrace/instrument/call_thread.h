/* SPDX-License-Identifier: MIT */
/* What calls.c, pairing.c and tallies.c share. */
#ifndef ATRACE_INSTRUMENT_CALL_THREAD_H
#define ATRACE_INSTRUMENT_CALL_THREAD_H

#include "atrace/instrument/calls.h"
#include "atrace/wire/codec.h"

#define CALL_CHUNK_BYTES (60 << 10)
#define CALL_MAX_BYTES ((4 + MEASURES) * VARINT_MAX_BYTES)

/* A call that has not ended. */
struct call {
	uint32_t site;
	uint32_t sp; /* a loop has its function's */
	uint32_t label;
	bool is_loop;
	bool is_parked; /* it has been on a stack that was left */
	int64_t start;
	/* Only if there are tallies. */
	bool is_outermost; /* not within another call of its site */
	uint32_t tally;
	int64_t inner_ns;
	uint64_t readings[MEASURES];
};

struct call_stack {
	VECTOR(struct call) calls;
	/* When it was last left. */
	int64_t time;
	uint64_t readings[MEASURES];
};

struct call_tally {
	uint32_t site, caller;
	uint64_t count, estimated;
	int64_t total_ns, self_ns, min_ns, max_ns, slowest_start;
	double mean_ns, squares; /* of the distances from the mean */
	uint64_t measured[MEASURES];
};

struct call_process {
	uint32_t pid;
	int64_t first_time, last_time;
	uint64_t unmatched;
	bool cost_is_written;
	VECTOR(struct call_tally) tallies;
	struct map callees; /* a tally or NONE, and a site -> tally */
};

struct call_thread {
	struct calls *calls;
	struct call_process *process;
	uint32_t tid;
	bool is_traced, is_tallied;
	int64_t time; /* of its last event */
	uint64_t readings[MEASURES], next_readings[MEASURES];
	/* The first is the thread's own. The others are fibers', or are what a throw left behind. */
	VECTOR(struct call_stack) stacks;
	VECTOR(uint32_t) free_stacks;
	uint32_t current;
	struct map parked; /* sp -> the stack that had a call there when it was left */
	VECTOR(uint32_t) depths; /* by a site's rank: how many of its calls are open */
	/* The chunk to come; all NULL if there is none. */
	uint8_t *chunk, *out, *full;
	int64_t last_end;
};

void pair_cells(struct call_thread *thread, const struct cell *cells, size_t count);
void pair_finish(struct call_thread *thread);

/* Writes the chunk, if any, and begins another. */
void thread_next_chunk(struct call_thread *thread);

void tally_open(struct call_thread *thread, struct call *call, const struct call *caller);
void tally_park(struct call_thread *thread, const struct call *call);
void tally_close(struct call_thread *thread, const struct call *call, int64_t end,
		 const uint64_t *readings, bool is_estimated);
void tallies_write(const struct calls *calls, const struct call_process *process);

/* Readings only grow; a counter that could not be read gives 0. */
static inline uint64_t growth(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}

#endif
