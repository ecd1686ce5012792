/* SPDX-License-Identifier: MIT */
#ifndef LIB_REFCOUNT_H
#define LIB_REFCOUNT_H

#include <stdatomic.h>
#include <stdbool.h>

static inline void refcount_get(atomic_uint *count)
{
	atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* True for the last reference. */
static inline bool refcount_put(atomic_uint *count)
{
	return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

#endif
