/* SPDX-License-Identifier: MIT */
/* Turns the entries and exits of threads into calls, and writes those or their totals. */
#ifndef ATRACE_INSTRUMENT_CALLS_H
#define ATRACE_INSTRUMENT_CALLS_H

#include "atrace/instrument/sites.h"
#include "atrace/wire/calls.h"

enum call_output {
	OUTPUT_TRACE,
	OUTPUT_FLAT_PROFILE,
	OUTPUT_TREE_PROFILE,
};

/* Set the first five, and leave the rest zero. */
struct calls {
	struct sites *sites;
	enum call_output output;
	unsigned int measures;
	enum probe_method method;
	uint64_t cost_ps;
	VECTOR(struct call_thread *) threads; /* NULL where one has gone */
	VECTOR(struct call_process *) processes;
	struct map thread_ids, process_ids;
	int64_t next_flush;
};

/* As source.take_probes. */
void calls_take(struct calls *calls, uint32_t pid, uint32_t tid, const struct cell *cells,
		size_t count);

/* Now and then, writes the calls that have ended, so that little is lost if the launcher is. */
void calls_flush(struct calls *calls);

/* Ends whatever is still open, writes the profile, and frees all. */
void calls_finish(struct calls *calls);

#endif
