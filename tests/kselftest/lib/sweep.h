/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Repeats an operation, failing its first allocation or user copy, then its
 * second, and so on until it runs undisturbed:
 *
 *	for (struct sweep sweep = {}; sweep_next(&sweep);) {
 *		...prepare...
 *		err = WITH_FAILURE(&sweep, call(fd, command, &args));
 *		...check that it took effect wholly or not at all, and undo it...
 *	}
 */
#ifndef KSELFTEST_SWEEP_H
#define KSELFTEST_SWEEP_H

#include <stdbool.h>
#include <stdint.h>

#define SWEEP_SECONDS	300
#define CANNOT_INJECT	"this kernel cannot inject failures; make test-debug runs it"

struct sweep {
	int fd;
	/* Which of the operation's allocations and copies fails, from 1. */
	int nth;
	/* How often the operation reported the failure. */
	int refusals;
	/* The last attempt ended before it came to the nth. */
	bool undisturbed;
};

/*
 * Gives the result of @operation, which is a negative errno if it fails. The test ends
 * on an error that no failed allocation or copy explains, or if no error ever comes.
 */
#define WITH_FAILURE(state, operation) ({		\
	struct sweep *sweep__ = (state);		\
							\
	sweep_arm(sweep__);				\
	sweep_disarm(sweep__, (operation));		\
})

/* False if the kernel cannot inject failures. */
bool sweep_configure_kernel(void);

bool sweep_next(struct sweep *sweep);
void sweep_arm(struct sweep *sweep);
int sweep_disarm(struct sweep *sweep, int result);

/* A system call's result, or its negative errno. */
int or_errno(int result);
/* One attempt at a shared mapping. NULL if it failed. */
void *sweep_mmap(struct sweep *sweep, int fd, uint64_t offset, uint64_t length, int protection);
/* A whole sweep of a netlink request, whose answer must be an error or complete. */
void sweep_request(int command, int flags, const char *id, int tile, const char *name);

#endif
