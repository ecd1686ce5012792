/* SPDX-License-Identifier: MIT */
/* The sequence counters that let one writer and any number of readers share a row. */
#ifndef LIB_SEQUENCE_H
#define LIB_SEQUENCE_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SEQUENCE_SPINS 2000
#define SEQUENCE_YIELDS 200

static inline void sequence_write_begin(uint32_t *sequence)
{
	__atomic_store_n(sequence, *sequence + 1, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

static inline void sequence_write_end(uint32_t *sequence)
{
	__atomic_store_n(sequence, *sequence + 1, __ATOMIC_RELEASE);
}

/*
 * Copies @size bytes that @sequence guards. A writer in user space can be
 * stopped half-way for ever, so this gives up in the end and returns false.
 */
static inline bool sequence_copy(const uint32_t *sequence, void *to, const void *from, size_t size)
{
	for (int attempt = 0; attempt < SEQUENCE_SPINS + SEQUENCE_YIELDS; attempt++) {
		uint32_t before = __atomic_load_n(sequence, __ATOMIC_ACQUIRE);

		if (!(before & 1)) {
			memcpy(to, from, size);
			__atomic_thread_fence(__ATOMIC_ACQUIRE);
			if (__atomic_load_n(sequence, __ATOMIC_RELAXED) == before)
				return true;
		}
		if (attempt >= SEQUENCE_SPINS)
			sched_yield();
	}
	return false;
}

#endif
