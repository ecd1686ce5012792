// SPDX-License-Identifier: MIT
#include "atrace/analysis/threads.h"

#include "atrace/analysis/causes.h"
#include "common/array.h"

static const struct column columns[] = {
	{ "name", "THREAD", CELL_TEXT, 0 },
	{ "pid", "PID", CELL_TEXT, 0 },
	{ "tid", "TID", CELL_TEXT, 0 },
	{ "running_ns", "RUNNING", CELL_NS, 0 },
	{ "queued_ns", "READY", CELL_NS, 0 },
	{ "blocked_ns", "BLOCKED", CELL_NS, 0 },
	{ "lock_ns", "ON LOCKS", CELL_NS, COLUMN_IF_ANY },
	{ "runs", "RUNS", CELL_COUNT, 0 },
	{ "waker", "MOSTLY WOKEN BY", CELL_TEXT, 0 },
};

const struct sheet_layout threads_layout = {
	"threads", "Threads", columns, ARRAY_SIZE(columns), false,
};

struct thread {
	uint32_t track;
	int64_t ns[STATE_KINDS], lock_ns, runs;
	uint32_t waker; /* the name of who ended the most blocked time */
};

/* Adds up the states of one thread, and returns the first of the next. */
static const struct state *add_up(const struct trace *trace, const struct state *state,
				  int64_t *by_waker, struct thread *thread)
{
	const struct state *first = state, *end = trace->states.at + trace->states.count;

	*thread = (struct thread){ .track = state->thread };
	for (; state < end && state->thread == thread->track; state++) {
		int64_t ns = slice_duration(&trace->slices.at[state->slice]);

		add_ns(&thread->ns[state->kind], ns);
		thread->runs += state->kind == STATE_RUNNING;
		if (state_waits_for_lock(trace, state))
			add_ns(&thread->lock_ns, ns);
		if (state->kind != STATE_BLOCKED || !state->who)
			continue;
		add_ns(&by_waker[state->who], ns);
		if (by_waker[state->who] > by_waker[thread->waker])
			thread->waker = state->who;
	}
	for (; first < state; first++)
		by_waker[first->who] = 0;
	return state;
}

static int compare_threads(const void *first, const void *second)
{
	const struct thread *a = first, *b = second;

	if (a->ns[STATE_RUNNING] != b->ns[STATE_RUNNING])
		return a->ns[STATE_RUNNING] > b->ns[STATE_RUNNING] ? -1 : 1;
	return a->track < b->track ? -1 : 1;
}

void threads_fill_sheet(const struct trace *trace, struct sheet *sheet)
{
	VECTOR(struct thread) threads = { 0 };
	const struct state *state = trace->states.at;
	int64_t *by_waker;

	if (!trace->states.count)
		return;
	by_waker = allocate(strings_count(&trace->strings), sizeof(*by_waker));
	do
		state = add_up(trace, state, by_waker, vector_add(&threads));
	while (state < trace->states.at + trace->states.count);
	qsort(threads.at, threads.count, sizeof(*threads.at), compare_threads);
	vector_for_each(thread, &threads) {
		const struct track *track = &trace->tracks.at[thread->track];

		sheet_text(sheet, trace_string(trace, track->thread_name));
		sheet_text(sheet, trace_string(trace, track->pid));
		sheet_text(sheet, trace_string(trace, track->tid));
		for (int kind = 0; kind < STATE_KINDS; kind++)
			sheet_number(sheet, thread->ns[kind]);
		sheet_number(sheet, thread->lock_ns);
		sheet_number(sheet, thread->runs);
		sheet_text(sheet, thread->waker ? trace_string(trace, thread->waker) : NULL);
	}
	free(by_waker);
	free(threads.at);
}
