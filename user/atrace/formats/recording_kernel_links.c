// SPDX-License-Identifier: MIT
/* Submit, execution and wake-up. Work that took no system call has only its id to go by. */
#include <sys/param.h>

#include "atrace/formats/recording_kernel.h"

static struct work *work_of(const struct kernel *kernel, const struct mention *mention)
{
	uint32_t id = map_get(&kernel->by_report, mention->reported);

	return id == NONE ? NULL : &kernel->works.at[id];
}

/* The innermost slice of a thread that holds @time. */
static uint32_t slice_at(const struct trace *trace, uint32_t thread, int64_t time)
{
	size_t count = track_count_until(trace, &trace->tracks.at[thread], time);
	uint32_t id = count ? trace->tracks.at[thread].slices[count - 1] : NONE;

	while (id != NONE && trace->slices.at[id].end < time)
		id = trace->slices.at[id].parent;
	return id;
}

static void add_arrow(struct trace *trace, uint32_t activity, uint32_t to)
{
	const struct slice *slices = trace->slices.at;
	uint32_t name = strings_intern(&trace->strings, "completion");

	if (trace->keep & KEEP_FLOWS)
		*vector_add(&trace->flows) = (struct flow){
			name, name, activity, to, slices[activity].end, slices[to].end,
		};
}

/* What is left of a clock's error must not put an effect before its cause. */
static void keep_in_order(struct trace *trace, const struct work *work, int64_t launched)
{
	const struct rank *rank = trace_last_rank(trace);
	int64_t earliest = MIN(launched, rank->end), latest = MAX(work->reported, rank->start);
	struct slice *slice = &trace->slices.at[work->slice];

	slice->end = MIN(MAX(slice->end, earliest), latest);
	slice->start = MIN(MAX(slice->start, earliest), slice->end);
}

static void link_submitters(struct trace *trace, const struct kernel *kernel)
{
	vector_for_each(submit, &kernel->submits) {
		const struct work *work = work_of(kernel, submit);
		uint32_t call = slice_at(trace, submit->id, submit->time);

		if (!work)
			continue;
		if (call != NONE)
			trace->slices.at[work->slice].launcher = call;
		keep_in_order(trace, work, submit->time);
	}
}

static int compare_awaits(const void *first, const void *second, void *context)
{
	const struct recording_link *a = first, *b = second;
	const struct slice *slices = context;

	if (a->correlation != b->correlation)
		return a->correlation < b->correlation ? -1 : 1;
	return (slices[a->slice].end > slices[b->slice].end) -
	       (slices[a->slice].end < slices[b->slice].end);
}

/* Of the slices that await the work's id, the first to end once it was done. */
static uint32_t find_awaiter(const struct recording *recording, const struct work *work)
{
	const struct slice *slices = recording->trace->slices.at;
	const struct recording_link *awaits = recording->awaits.at;
	int64_t id = slices[work->slice].correlation;
	size_t low = 0, high = recording->awaits.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (awaits[middle].correlation != id ?
			    awaits[middle].correlation < id :
			    slices[awaits[middle].slice].end < work->reported)
			low = middle + 1;
		else
			high = middle;
	}
	return low < recording->awaits.count && awaits[low].correlation == id ? awaits[low].slice :
										NONE;
}

/* What the kernel saw of a wait counts for more than an id does. */
static void link_waiters(struct trace *trace, struct kernel *kernel)
{
	vector_for_each(waking, &kernel->wakings) {
		struct state *state = &kernel->states.at[waking->id];
		struct work *work = work_of(kernel, waking);
		uint32_t call = slice_at(trace, state->thread, trace->slices.at[state->slice].end);

		if (!work)
			continue;
		state->activity = work->slice;
		if (call != NONE && trace->slices.at[call].kind == SLICE_RUNTIME)
			work->waiter = call;
		else if (work->waiter == NONE)
			add_arrow(trace, work->slice, state->slice);
	}
	vector_for_each(wait, &kernel->waits) {
		struct work *work = work_of(kernel, wait);

		if (work)
			work->waiter = wait->id;
	}
}

static void complete(struct trace *trace, const struct work *work)
{
	const struct slice *slice = &trace->slices.at[work->slice];
	const struct slice *launcher =
		slice->launcher == NONE ? NULL : &trace->slices.at[slice->launcher];
	uint32_t waiter = work->waiter;

	keep_in_order(trace, work, launcher ? launcher->start : 0);
	if (waiter == NONE && launcher && launcher->end >= work->reported)
		waiter = slice->launcher;
	if (waiter == NONE)
		return;
	*vector_add(&trace->completions) = (struct completion){ work->slice, waiter };
	add_arrow(trace, work->slice, waiter);
}

void kernel_link_work(struct recording *recording, struct kernel *kernel)
{
	struct trace *trace = recording->trace;

	if (recording->awaits.count)
		qsort_r(recording->awaits.at, recording->awaits.count,
			sizeof(*recording->awaits.at), compare_awaits, trace->slices.at);
	vector_for_each(work, &kernel->works)
		work->waiter = find_awaiter(recording, work);
	link_submitters(trace, kernel);
	link_waiters(trace, kernel);
	vector_for_each(work, &kernel->works)
		complete(trace, work);
}
