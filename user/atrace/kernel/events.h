/* SPDX-License-Identifier: MIT */
/* Turns the probes' records into events. */
#ifndef ATRACE_KERNEL_EVENTS_H
#define ATRACE_KERNEL_EVENTS_H

#include "atrace/kernel/tiles.h"
#include "atrace/model/map.h"

#define RECENT_FENCES 1024

struct signaled_fence {
	uint64_t context, seqno;
	int64_t time;
};

struct kernel_events {
	struct recorder *recorder;
	int64_t shift_ns; /* from the kernel's clock to the launcher's */
	struct tiles tiles;
	struct map thread_names; /* from a pid and tid to the label last written */
	/* Contexts come and go by the million, so newer fences take the place of older ones. */
	struct signaled_fence by_context[RECENT_FENCES], by_number[RECENT_FENCES];
};

struct kernel_events *kernel_events_new(struct recorder *recorder);
/* @context is the struct kernel_events. */
void kernel_events_take(void *context, const struct kernel_header *header);
/* Writes what was held back, and frees @events. */
void kernel_events_finish(struct kernel_events *events);

#endif
