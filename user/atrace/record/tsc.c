// SPDX-License-Identifier: MIT
#include "atrace/record/tsc.h"

#include <stdio.h>
#include <string.h>

#include "atrace/record/recorder.h"

#define TRIES 4

#ifdef __x86_64__
static uint64_t read_ticks(void)
{
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
}

bool tsc_is_reliable(void)
{
	FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
	char name[16];
	bool reliable = file && fgets(name, sizeof(name), file) && strcmp(name, "tsc\n") == 0;

	if (file)
		(void)fclose(file);
	return reliable;
}
#else
static uint64_t read_ticks(void)
{
	return recorder_now();
}

bool tsc_is_reliable(void)
{
	return false;
}
#endif

/* An interrupt between the readings would skew the pair, so take the tightest of several. */
static struct tsc_span read_pair(void)
{
	uint64_t narrowest = UINT64_MAX;
	struct tsc_span pair = { 0 };

	for (int i = 0; i < TRIES; i++) {
		uint64_t before = read_ticks(), ns = recorder_now(), width = read_ticks() - before;

		if (width < narrowest) {
			narrowest = width;
			pair = (struct tsc_span){ .ticks = before + width / 2, .ns = ns };
		}
	}
	return pair;
}

void tsc_sync(struct tsc *tsc)
{
	struct tsc_span *last = &tsc->spans[(tsc->count - 1) % TSC_HISTORY], pair = read_pair();

	if (tsc->count && pair.ticks > last->ticks) {
		last->length = pair.ticks - last->ticks;
		last->rate = ((unsigned __int128)(pair.ns - last->ns) << 32) / last->length;
	}
	tsc->spans[tsc->count++ % TSC_HISTORY] = pair;
}

struct tsc_span tsc_find(const struct tsc *tsc, uint64_t ticks)
{
	const struct tsc_span *span = tsc_newest(tsc);

	for (uint64_t age = 2; ticks < span->ticks && age <= tsc->count && age <= TSC_HISTORY;
	     age++)
		span = &tsc->spans[(tsc->count - age) % TSC_HISTORY];
	if (ticks - span->ticks < span->length)
		return *span;
	return (struct tsc_span){ .ticks = ticks, .length = 1, .ns = span->ns };
}
