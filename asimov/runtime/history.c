// SPDX-License-Identifier: MIT
/* Operations that remember earlier samples. */
#include <math.h>

#include "runtime.h"

#define BUCKETS 64
#define WINDOW_PARTS 32

void *rt_remember(struct asimov_context *c, uint32_t site, size_t size)
{
	struct asimov_instance *instance = c->instance;
	struct rt_memory **bucket, *memory;

	if (!instance->memories)
		instance->memories = calloc(BUCKETS, sizeof(struct rt_memory *));
	if (!instance->memories)
		longjmp(c->escape, RT_EXHAUSTED);
	bucket = &instance->memories[rt_mix(site, c->key) % BUCKETS];
	for (memory = *bucket; memory; memory = memory->next)
		if (memory->site == site && memory->key == c->key)
			break;
	if (!memory) {
		memory = instance->memory_count < RT_MAX_ITEMS ? calloc(1, sizeof(*memory) + size) :
								 NULL;
		if (!memory)
			longjmp(c->escape, RT_EXHAUSTED);
		*memory = (struct rt_memory){ .next = *bucket, .site = site, .key = c->key };
		*bucket = memory;
		instance->memory_count++;
	}
	memory->used_ns = c->now_ns;
	memory->listing = c->key ? rt_listing(c) : 0;
	return memory->data;
}

static void expire_slot(struct rt_slot *slot, bool even_once)
{
	if (even_once || slot->due_ns != UINT64_MAX)
		slot->due_ns = 0;
}

/* Makes every definition due. */
void rt_expire(struct asimov_instance *instance, bool even_once)
{
	instance->due_ns = 0;
	for (uint32_t i = 0; i < instance->module->spec->scopes[0].count; i++)
		expire_slot(&instance->slots[i], even_once);
	for (int i = 0; instance->memories && i < BUCKETS; i++)
		for (struct rt_memory *memory = instance->memories[i]; memory;
		     memory = memory->next)
			if (memory->site & RT_SLOT_SITE)
				expire_slot((struct rt_slot *)memory->data, even_once);
}

void rt_forget(struct asimov_instance *instance, uint64_t unused_since_ns)
{
	for (int i = 0; instance->memories && i < BUCKETS; i++) {
		struct rt_memory **link = &instance->memories[i], *memory;

		while ((memory = *link)) {
			if (memory->used_ns >= unused_since_ns &&
			    !rt_has_left(instance, memory->listing)) {
				link = &memory->next;
				continue;
			}
			*link = memory->next;
			if (memory->site & RT_SLOT_SITE)
				free(((struct rt_slot *)memory->data)->storage);
			free(memory);
			instance->memory_count--;
		}
	}
}

/* The last two readings of one thing. A zeroed value is missing, which means none yet. */
struct readings {
	struct asimov_value older;
	struct asimov_value newer;
};

/* A reading that is held for a period, or still on its way, counts only once. */
static struct readings *record_reading(struct asimov_context *c, struct asimov_value reading)
{
	struct readings *r = rt_remember(c, c->site, sizeof(*r));

	if (!reading.time_ns)
		reading.time_ns = c->now_ns;
	if (reading.identity != r->newer.identity)
		*r = (struct readings){ .newer = reading };
	else if (rt_is_missing(r->newer) || reading.time_ns > r->newer.time_ns)
		*r = (struct readings){ .older = r->newer, .newer = reading };
	return r;
}

static struct asimov_value pending(struct asimov_context *c)
{
	c->pending = true;
	return rt_pending();
}

RT_OP(rate)
{
	struct readings *r = record_reading(c, arg[0]);
	struct asimov_value rate;

	/* A counter that went down was reset, and the rate starts over. */
	if (rt_is_missing(r->older) || rt_compare(r->newer, r->older) < 0)
		return pending(c);
	rate = rt_divide(rt_subtract(r->newer, r->older),
			 rt_decimal(r->newer.time_ns - r->older.time_ns, -9));
	rate.estimated = true;
	return rate;
}

RT_OP(delta)
{
	struct readings *r = record_reading(c, arg[0]);
	struct asimov_value change;

	if (rt_is_missing(r->older))
		return pending(c);
	change = rt_subtract(r->newer, r->older);
	change.estimated = true;
	return change;
}

RT_OP(previous)
{
	struct asimov_value reading = arg[0];
	struct readings *r;

	reading.identity = 0;
	reading.time_ns = c->now_ns;
	r = record_reading(c, reading);
	return rt_is_missing(r->older) ? pending(c) : r->older;
}

RT_OP(ticks)
{
	struct {
		uint64_t count, last_ns;
	} *ticks = rt_remember(c, c->site, sizeof(*ticks));

	/* An abandoned sample is taken again, and must come to the same. */
	ticks->count += ticks->last_ns && ticks->last_ns != c->now_ns;
	ticks->last_ns = c->now_ns;
	return rt_number(ticks->count);
}

RT_OP(highest)
{
	struct asimov_value *best = rt_remember(c, c->site, sizeof(*best));

	if (rt_is_missing(*best) || best->identity != arg[0].identity ||
	    rt_compare(arg[0], *best) > 0)
		*best = arg[0];
	return rt_decimal(best->number, best->exponent);
}

/* Each time the reading drops, @span is added from then on; without one, the last reading. */
static struct asimov_value accumulate(struct asimov_context *c, struct asimov_value reading,
				      const struct asimov_value *span)
{
	struct {
		struct asimov_value last, carried;
	} *total = rt_remember(c, c->site, sizeof(*total));

	if (rt_is_missing(total->last))
		total->carried = rt_number(0);
	else if (rt_compare(reading, total->last) < 0)
		total->carried = rt_add(total->carried, span ? *span : total->last);
	total->last = reading;
	return rt_is_missing(total->carried) ? total->carried : rt_add(total->carried, reading);
}

/* The reading, and the value at which it starts again from zero. */
RT_OP(wraps)
{
	if (arg[0].number < 0 || rt_compare(arg[0], arg[1]) >= 0)
		return rt_error(ASICMON_REASON_OUT_OF_RANGE, "a counter does not fit its width");
	return accumulate(c, arg[0], &arg[1]);
}

RT_OP(resets)
{
	return accumulate(c, arg[0], NULL);
}

/* A window is cut into parts, so that its memory does not grow with the sampling rate. */
struct window {
	uint64_t last_ns;
	struct {
		uint64_t number;
		double area, time;
	} parts[WINDOW_PARTS];
};

static void fill_window(struct window *window, uint64_t from, uint64_t to, uint64_t part_ns,
			double level)
{
	while (from < to) {
		uint64_t number = from / part_ns, end = (number + 1) * part_ns;
		typeof(window->parts[0]) *part = &window->parts[number % WINDOW_PARTS];

		if (end > to)
			end = to;
		if (part->number != number)
			*part = (typeof(*part)){ .number = number };
		part->area += level * (double)(end - from);
		part->time += (double)(end - from);
		from = end;
	}
}

/* Each reading stands for the time since the one before it. */
RT_OP(average)
{
	struct window *window = rt_remember(c, c->site, sizeof(*window));
	uint64_t width = (uint64_t)rt_shift(arg[1].number, arg[1].exponent + 9);
	uint64_t part_ns = width / WINDOW_PARTS ?: 1, now = c->now_ns;
	uint64_t from =
		now > width && now - width > window->last_ns ? now - width : window->last_ns;
	double area = 0, time = 0;

	if (window->last_ns)
		fill_window(window, from, now, part_ns, (double)rt_real(arg[0]));
	window->last_ns = now;
	for (int i = 0; i < WINDOW_PARTS; i++) {
		if (window->parts[i].number + WINDOW_PARTS <= (now - 1) / part_ns)
			continue;
		area += window->parts[i].area;
		time += window->parts[i].time;
	}
	return time > 0 && isfinite(area) ? rt_number(area / time) : arg[0];
}

/* Whether a condition has held for a time. Not knowing starts the time again. */
RT_OP(sustained)
{
	uint64_t *since_ns = rt_remember(c, c->site, sizeof(*since_ns));

	if (!rt_is_true(arg[0])) {
		*since_ns = 0;
		return rt_is_missing(arg[0]) ? arg[0] : rt_number(0);
	}
	if (!*since_ns)
		*since_ns = c->now_ns;
	if (rt_compare(rt_decimal(c->now_ns - *since_ns, -9), arg[1]) < 0)
		return rt_not_yet();
	return rt_number(1);
}
