// SPDX-License-Identifier: MIT
/*
 * A child must not write to its parent's ring. Probes fire in it before any handler of fork() has
 * run, and a bare clone() runs none; so they look at a page that the kernel clears in every child.
 */
#include <sys/mman.h>

#include "atrace/instrument/inject/inject.h"
#include "atrace/runtime/runtime.h"

volatile bool fork_witness[PAGE_BYTES] __attribute__((aligned(PAGE_BYTES), visibility("hidden")));

void watch_for_forks(void)
{
	fork_witness[0] = true;
	madvise((void *)fork_witness, sizeof(fork_witness), MADV_WIPEONFORK);
}

/* This runs inside a probe, as measure.c does. */
bool probe_has_room(void)
{
	if (!fork_witness[0]) {
		atrace_rt_forked();
		fork_witness[0] = true;
	}
	return atrace_rt_thread.head < atrace_rt_thread.limit || atrace_rt_refill();
}
