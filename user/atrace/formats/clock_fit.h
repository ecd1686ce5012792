/* SPDX-License-Identifier: MIT */
/* A device's clock against the host's. */
#ifndef ATRACE_FORMATS_CLOCK_FIT_H
#define ATRACE_FORMATS_CLOCK_FIT_H

#include <stddef.h>
#include <stdint.h>

/* When the device read @device, the host was between the two others. 0 is an unknown bound. */
struct clock_reading {
	int64_t device;
	int64_t earliest, latest;
};

struct clock_fit;

/* The readings are in any order, may be reordered, and lie from 0 to MAX_TIME_NS. */
struct clock_fit *clock_fit_new(struct clock_reading *readings, size_t count);
void clock_fit_free(struct clock_fit *fit);

/* Never decreases as @device grows. With no readings it is @device. */
int64_t clock_fit_host_time(const struct clock_fit *fit, int64_t device);

#endif
