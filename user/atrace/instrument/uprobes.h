/* SPDX-License-Identifier: MIT */
/*
 * The same probes through the kernel, for where our library cannot get in. They are plain uprobes:
 * a uretprobe would replace the return address.
 */
#ifndef ATRACE_INSTRUMENT_UPROBES_H
#define ATRACE_INSTRUMENT_UPROBES_H

#include "atrace/instrument/calls.h"

/* Probes process @pid alone, and sets calls->cost_ps. Returns NULL, with errno, if it cannot. */
struct uprobes *uprobes_open(struct calls *calls, pid_t pid);
void uprobes_add(struct uprobes *uprobes, const struct loadable_file *file);
void uprobes_drain(struct uprobes *uprobes);
void uprobes_close(struct uprobes *uprobes);

#endif
