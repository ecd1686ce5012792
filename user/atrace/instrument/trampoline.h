/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_INSTRUMENT_TRAMPOLINE_H
#define ATRACE_INSTRUMENT_TRAMPOLINE_H

#include "atrace/instrument/image.h"
#include "atrace/instrument/plan.h"

/*
 * @sites has, for each function of the plan, its site or else 0; those of its loops follow that one.
 * free() the result.
 */
struct image *trampolines_make(const struct binary *binary, const struct plan *plan,
			       const uint32_t *sites);

static inline uint32_t probe_site(const struct plan_probe *probe, uint32_t function_site)
{
	return probe->loop == NONE ? function_site : function_site + 1 + probe->loop;
}

#endif
