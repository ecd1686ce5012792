/* SPDX-License-Identifier: MIT */
/* What a test can see and change in the library behind vendor.asimov. */
#ifndef TESTS_VENDOR_LIBRARY_H
#define TESTS_VENDOR_LIBRARY_H

#include <semaphore.h>
#include <stdatomic.h>

struct vendor_state {
	int init_status, inits, shutdowns, opens, resets;
	int power_status;
	unsigned int power_mw;
	atomic_int waiting;
	sem_t wait; /* vendor_wait() takes one */
};

#endif
