/* SPDX-License-Identifier: MIT */
/* Reading the events of `atrace record --kernel`. */
#ifndef ATRACE_FORMATS_RECORDING_KERNEL_H
#define ATRACE_FORMATS_RECORDING_KERNEL_H

#include "atrace/formats/recording.h"

/* A tile's job or a fence. */
struct work {
	uint32_t slice;
	int64_t reported; /* on the host's clock, so after its end and before anyone knew of that */
	uint32_t clock; /* a label, or 0 */
	int64_t device_start, device_end;
	uint32_t waiter; /* a host slice */
};

/* An event that names work by the time of its report, which may come later in the file. */
struct mention {
	int64_t reported;
	uint32_t id; /* a track, a slice or a state */
	int64_t time;
};

struct kernel {
	VECTOR(struct work) works;
	struct map by_report;
	VECTOR(struct mention) submits, waits, wakings;
	VECTOR(struct state) states;
	struct map state_tracks; /* by thread */
};

extern const struct recording_part kernel_part;

/* Ties each work to the slice that launched it, the slice that waited, and the thread it woke. */
void kernel_link_work(struct recording *recording, struct kernel *kernel);

#endif
