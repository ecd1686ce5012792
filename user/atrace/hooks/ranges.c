// SPDX-License-Identifier: MIT
#include <string.h>

#include "atrace/hooks/hook.h"

/* Where this is preloaded, the stack comes out of every thread's own. */
#define MAX_DEPTH 128
#define STARTED_SLOTS 65536
#define MAX_PROBES 256

struct pushed {
	uint32_t domain, label;
};

struct started {
	uint64_t key; /* the id plus one, or 0 if free */
	int64_t time; /* 0 if nothing was being recorded */
	uint32_t track, label;
};

static __thread struct pushed stack[MAX_DEPTH];
static __thread int depth; /* counts those that did not fit */
static struct started started[STARTED_SLOTS];

static int count_below(int position, uint32_t domain)
{
	int count = 0;

	for (int i = 0; i < position; i++)
		count += i >= MAX_DEPTH || stack[i].domain == domain;
	return count;
}

int range_push(uint32_t domain, uint32_t label, const struct event_arg *arg)
{
	if (depth >= MAX_DEPTH) {
		EMIT(.type = EVENT_LOST, .value = 1);
		return count_below(depth++, domain);
	}
	stack[depth] = (struct pushed){ domain, label };
	if (arg)
		EMIT(.type = EVENT_BEGIN, .label = label, .arg_count = 1, .args = arg);
	else
		atrace_rt_begin(label);
	return count_below(depth++, domain);
}

int range_pop(uint32_t domain)
{
	int position = depth - 1;

	if (depth > MAX_DEPTH)
		return count_below(--depth, domain);
	while (position >= 0 && stack[position].domain != domain)
		position--;
	if (position < 0)
		return -1;
	atrace_rt_end(stack[position].label);
	if (position < --depth)
		memmove(&stack[position], &stack[position + 1],
			(depth - position) * sizeof(*stack));
	return count_below(position, domain);
}

void range_start(uint64_t id, uint32_t track, uint32_t label)
{
	for (uint64_t i = 0; i < MAX_PROBES; i++) {
		struct started *range = &started[(id + i) % STARTED_SLOTS];
		uint64_t unused = 0;

		if (__atomic_compare_exchange_n(&range->key, &unused, id + 1, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
			range->track = track;
			range->label = label;
			range->time = atrace_rt_active() ? atrace_rt_now() : 0;
			return;
		}
	}
	EMIT(.type = EVENT_LOST, .value = 1);
}

void range_stop(uint64_t id)
{
	for (uint64_t i = 0; id + 1 && i < MAX_PROBES; i++) {
		struct started *range = &started[(id + i) % STARTED_SLOTS];

		if (__atomic_load_n(&range->key, __ATOMIC_RELAXED) != id + 1)
			continue;
		if (range->time)
			EMIT(.type = EVENT_SLICE, .label = range->label, .track = range->track,
			     .time = range->time, .end = atrace_rt_now());
		__atomic_store_n(&range->key, 0, __ATOMIC_RELEASE);
		return;
	}
}
