/* SPDX-License-Identifier: MIT */
/*
 * The time stamp counter on CLOCK_MONOTONIC. NTP keeps changing that clock's rate, so times are
 * interpolated between pairs of readings, taken as the recording goes.
 */
#ifndef ATRACE_RECORD_TSC_H
#define ATRACE_RECORD_TSC_H

#include <stdbool.h>
#include <stdint.h>

#define TSC_HISTORY 256

/* From @ticks for @length more, the clock runs from @ns at @rate / 2^32 nanoseconds a tick. */
struct tsc_span {
	uint64_t ticks, length;
	uint64_t ns, rate;
};

/* One filled with zeros needs a tsc_sync(). */
struct tsc {
	struct tsc_span spans[TSC_HISTORY]; /* a ring; the newest has no length yet */
	uint64_t count;
};

/* Whether the kernel trusts the counter to agree between processors. */
bool tsc_is_reliable(void);

void tsc_sync(struct tsc *tsc);

static inline const struct tsc_span *tsc_newest(const struct tsc *tsc)
{
	return &tsc->spans[(tsc->count - 1) % TSC_HISTORY];
}

/* The span that holds @ticks, or else one that holds just it, at the nearest time known. */
struct tsc_span tsc_find(const struct tsc *tsc, uint64_t ticks);

static inline uint64_t tsc_span_ns(const struct tsc_span *span, uint64_t ticks)
{
	return span->ns + (uint64_t)((unsigned __int128)(ticks - span->ticks) * span->rate >> 32);
}

#endif
