// SPDX-License-Identifier: MIT
/*
 * The program keeps no shadow stack, so nothing it does can upset one. An exit belongs to the entry
 * with the same site and stack pointer. Calls that an event shows to be off the current stack were
 * either abandoned, by a throw or longjmp, or suspended, as a fiber's are; nothing says which. So
 * they are parked as a stack of their own. If one of them exits, that stack has been resumed. If
 * another call is parked at the same address, the first is dead, and ends when it was last seen.
 */
#include <sys/param.h>

#include "atrace/instrument/call_thread.h"
#include "atrace/instrument/image.h"

/* A call this far above the open ones is on a signal's or a fiber's stack, and they go on. */
#define OTHER_STACK_BYTES (1 << 20)

static inline struct call_stack *current_stack(const struct call_thread *thread)
{
	return &thread->stacks.at[thread->current];
}

/* Positive if @a is nearer the stack's base than @b. */
static inline int32_t above(uint32_t a, uint32_t b)
{
	return a - b;
}

/* As put_varint(). Whether a time takes one byte or two is not for a processor to guess. */
static inline uint8_t *put_small(uint8_t *out, uint64_t value)
{
	unsigned int is_long = value >= 0x80;

	if (__builtin_expect(value >= 0x4000, 0))
		return put_varint(out, value);
	out[0] = value | is_long << 7;
	out[1] = value >> 7;
	return out + 1 + is_long;
}

static void trace_call(struct call_thread *thread, const struct call *call, uint32_t stack,
		       int64_t end, const uint64_t *readings, bool is_estimated)
{
	uint64_t head = (uint64_t)call->label << CALL_FLAG_BITS |
			(is_estimated ? CALL_ESTIMATED : 0) | (stack ? CALL_ON_OTHER_STACK : 0);
	unsigned int measures = thread->calls->measures;
	int64_t length = end - call->start, step;
	uint8_t *out;

	if (thread->out >= thread->full)
		thread_next_chunk(thread);
	step = end - thread->last_end;
	thread->last_end = end;
	out = put_small(thread->out, head);
	if (stack)
		out = put_varint(out, stack);
	out = step >= 0 ? put_small(out, 2 * (uint64_t)step) : put_signed(out, step);
	out = put_small(out, length);
	for_each_measure(measure, measures)
		out = put_varint(out, growth(call->readings[measure], readings[measure]));
	thread->out = out;
}

/* Ends the innermost call of stack @id. */
static void pop(struct call_thread *thread, uint32_t id, int64_t end, const uint64_t *readings,
		bool is_estimated)
{
	struct call_stack *stack = &thread->stacks.at[id];
	struct call *call = &stack->calls.at[--stack->calls.count];

	if (thread->is_traced)
		trace_call(thread, call, id, end, readings, is_estimated);
	if (thread->is_tallied) {
		tally_close(thread, call, end, readings, is_estimated);
		if (stack->calls.count)
			call[-1].inner_ns += end - call->start;
	}
}

/* Ends all but the first @keep calls of the current stack, as of the last event. */
static void cut_current(struct call_thread *thread, size_t keep)
{
	while (current_stack(thread)->calls.count > keep)
		pop(thread, thread->current, thread->time, thread->readings, true);
}

/* The same for a stack that was left. Loops cannot be resumed without a function. */
static void cut_parked(struct call_thread *thread, uint32_t id, size_t keep)
{
	struct call_stack *stack = &thread->stacks.at[id];

	while (keep && stack->calls.at[keep - 1].is_loop && stack->calls.at[0].is_loop &&
	       stack->calls.at[keep - 1].sp == stack->calls.at[0].sp)
		keep--;
	while (stack->calls.count > keep)
		pop(thread, id, stack->time, stack->readings, true);
	if (!keep && id)
		*vector_add(&thread->free_stacks) = id;
}

/* Returns how many calls lie below the innermost function at @sp, or NONE. 0 is any @site. */
static uint32_t find_call(const struct call_stack *stack, uint32_t site, uint32_t sp)
{
	for (size_t i = stack->calls.count; i--;) {
		const struct call *call = &stack->calls.at[i];

		if (call->sp == sp && !call->is_loop && (!site || call->site == site))
			return i;
	}
	return NONE;
}

static void claim_address(struct call_thread *thread, uint32_t id, uint32_t sp)
{
	uint32_t *owner = map_at(&thread->parked, sp), old = *owner, depth;

	*owner = id;
	if (old == NONE || old == id || old == thread->current)
		return;
	depth = find_call(&thread->stacks.at[old], 0, sp);
	if (depth != NONE)
		cut_parked(thread, old, depth);
}

/* The first @known calls of the stack can already be found by their addresses. */
static void park(struct call_thread *thread, uint32_t id, size_t known)
{
	struct call_stack *stack = &thread->stacks.at[id];

	stack->time = thread->time;
	memcpy(stack->readings, thread->readings, sizeof(stack->readings));
	for (size_t i = known; i < stack->calls.count; i++) {
		struct call *call = &stack->calls.at[i];

		if (thread->is_tallied && !call->is_parked)
			tally_park(thread, call);
		call->is_parked = true;
		if (!call->is_loop)
			claim_address(thread, id, call->sp);
	}
}

static uint32_t new_stack(struct call_thread *thread)
{
	if (thread->free_stacks.count)
		return thread->free_stacks.at[--thread->free_stacks.count];
	*vector_add(&thread->stacks) = (struct call_stack){ 0 };
	return thread->stacks.count - 1;
}

/* Leaves the first @keep calls on the current stack. */
static void split(struct call_thread *thread, size_t keep)
{
	struct call_stack *from = current_stack(thread);
	size_t first = keep;
	uint32_t id;

	while (first < from->calls.count && from->calls.at[first].is_loop)
		first++;
	if (first < from->calls.count) {
		id = new_stack(thread);
		from = current_stack(thread);
		for (size_t i = first; i < from->calls.count; i++)
			*vector_add(&thread->stacks.at[id].calls) = from->calls.at[i];
		if (first && thread->is_tallied)
			from->calls.at[first - 1].inner_ns +=
				thread->time - from->calls.at[first].start;
		from->calls.count = first;
		park(thread, id, 0);
	}
	cut_current(thread, keep);
}

static void resume(struct call_thread *thread, uint32_t id)
{
	const struct call_stack *stack = current_stack(thread);
	size_t known = stack->calls.count;
	uint32_t left = thread->current;

	while (known && !stack->calls.at[known - 1].is_parked)
		known--;
	thread->current = id;
	park(thread, left, known);
	if (left && !stack->calls.count)
		*vector_add(&thread->free_stacks) = left;
}

/* Makes the call that exits the innermost of the current stack. Returns false if there is none. */
static bool seek_exit(struct call_thread *thread, uint32_t site, uint32_t sp)
{
	uint32_t depth = find_call(current_stack(thread), site, sp), id;

	if (depth == NONE) {
		id = map_get(&thread->parked, sp);
		if (id == NONE || find_call(&thread->stacks.at[id], site, sp) == NONE)
			return false;
		resume(thread, id);
		depth = find_call(current_stack(thread), site, sp);
	}
	split(thread, depth + 1);
	return true;
}

/* The same for an open call of @site that a loop's probe at @sp lies within. */
static bool seek_around(struct call_thread *thread, uint32_t site, uint32_t sp)
{
	const struct call_stack *stack = current_stack(thread);

	for (size_t i = stack->calls.count; i--;) {
		const struct call *call = &stack->calls.at[i];

		if (above(call->sp, sp) < 0)
			continue;
		if (call->site == site) {
			split(thread, i + 1);
			return true;
		}
		if (!call->is_loop)
			break;
	}
	return false;
}

static void seek_caller(struct call_thread *thread, uint32_t sp)
{
	const struct call_stack *stack = current_stack(thread);
	size_t keep = stack->calls.count;

	while (keep && above(stack->calls.at[keep - 1].sp, sp) <= 0)
		keep--;
	if (above(sp, stack->calls.at[keep].sp) < OTHER_STACK_BYTES)
		split(thread, keep);
	if (thread->current && !current_stack(thread)->calls.count)
		resume(thread, 0);
}

static inline struct call *innermost(const struct call_thread *thread)
{
	const struct call_stack *stack = current_stack(thread);

	return stack->calls.count ? &stack->calls.at[stack->calls.count - 1] : NULL;
}

static inline void push(struct call *call, uint32_t id, const struct site *site, uint32_t sp,
			int64_t time)
{
	call->site = id;
	call->sp = sp;
	call->label = site->label;
	call->is_loop = site->parent;
	call->is_parked = false;
	call->start = time;
}

static inline void enter(struct call_thread *thread, uint32_t id, uint32_t sp, int64_t time)
{
	struct site *site = &thread->calls->sites->list.at[id];
	struct call *call = innermost(thread);
	struct call_stack *stack;

	if (!site->rank)
		site_name(thread->calls->sites, site);
	if (site->parent) {
		if (!seek_around(thread, site->parent, sp))
			return;
		sp = innermost(thread)->sp;
	} else if (call && above(call->sp, sp) <= 0) {
		seek_caller(thread, sp);
	}
	stack = current_stack(thread);
	call = vector_add(&stack->calls);
	push(call, id, site, sp, time);
	if (thread->is_tallied)
		tally_open(thread, call, stack->calls.count > 1 ? call - 1 : NULL);
}

static inline void leave(struct call_thread *thread, uint32_t id, uint32_t sp, int64_t time)
{
	const struct call *call = innermost(thread);

	if (!call || call->site != id || call->sp != sp) {
		bool is_loop = thread->calls->sites->list.at[id].parent;

		if (!(is_loop ? seek_around(thread, id, sp) : seek_exit(thread, id, sp))) {
			thread->process->unmatched++;
			return;
		}
	}
	pop(thread, thread->current, time, thread->next_readings, false);
	if (thread->current && !current_stack(thread)->calls.count)
		resume(thread, 0);
}

static void take_reading(struct call_thread *thread, const struct cell *cell)
{
	unsigned int measure = (cell->tag & (SITE_READING - 1)) >> READING_SHIFT;

	if (measure < MEASURES)
		thread->next_readings[measure] =
			((uint64_t)cell->tag << 32 | cell->data) & READING_MASK;
}

/*
 * Nearly every event of a plain trace is a function called by the innermost, or that one's return.
 * This takes such events with its state in registers, and returns the first that is anything else.
 */
static const struct cell *pair_simply(struct call_thread *thread, const struct cell *cell,
				      const struct cell *end)
{
	const struct site *sites = thread->calls->sites->list.at;
	const size_t site_count = thread->calls->sites->list.count;
	struct call_stack *stack = current_stack(thread);
	int64_t time = thread->time, last_end = thread->last_end;
	uint8_t *out = thread->out, *const full = thread->full;
	struct call *base = stack->calls.at, *top, *last;

	if (thread->current || thread->is_tallied || !stack->calls.count)
		return cell;
	top = base + stack->calls.count - 1;
	last = base + stack->calls.capacity - 1;
	for (; cell < end; cell++) {
		uint32_t id = cell->tag - CELL_ENTER;
		int64_t now = MAX((int64_t)cell->time, time + 1);

		if (id < site_count) {
			if (top == last || above(top->sp, cell->data) <= 0 || !sites[id].rank ||
			    sites[id].parent)
				break;
			push(++top, id, &sites[id], cell->data, now);
		} else {
			if (top == base || out >= full || cell->tag != (CELL_EXIT | top->site) ||
			    cell->data != top->sp)
				break;
			out = put_small(out, (uint64_t)top->label << CALL_FLAG_BITS);
			out = put_small(out, 2 * (uint64_t)(now - last_end));
			out = put_small(out, now - top->start);
			top--;
			last_end = now;
		}
		time = now;
	}
	stack->calls.count = top - base + 1;
	thread->time = time;
	thread->last_end = last_end;
	thread->out = out;
	return cell;
}

void pair_cells(struct call_thread *thread, const struct cell *cells, size_t count)
{
	const size_t sites = thread->calls->sites->list.count;
	const bool is_measured = thread->calls->measures;

	for (const struct cell *cell = cells, *end = cells + count;
	     (cell = pair_simply(thread, cell, end)) < end; cell++) {
		/* No two events share a time, so that times alone say which call holds which. */
		int64_t time = MAX((int64_t)cell->time, thread->time + 1);
		uint32_t site = cell->tag & CELL_LABEL_MASK;

		if (site >= sites) {
			if (site & SITE_READING)
				take_reading(thread, cell);
			continue;
		}
		if (site != SITE_HEARTBEAT && cell->tag < CELL_EXIT)
			enter(thread, site, cell->data, time);
		else if (site != SITE_HEARTBEAT)
			leave(thread, site, cell->data, time);
		thread->time = time;
		if (is_measured)
			memcpy(thread->readings, thread->next_readings, sizeof(thread->readings));
	}
}

void pair_finish(struct call_thread *thread)
{
	cut_current(thread, 0);
	for (uint32_t id = 0; id < thread->stacks.count; id++) {
		cut_parked(thread, id, 0);
		free(thread->stacks.at[id].calls.at);
	}
	free(thread->stacks.at);
	free(thread->free_stacks.at);
	map_free(&thread->parked);
}
