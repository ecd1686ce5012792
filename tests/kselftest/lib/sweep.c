// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "family.h"
#include "guest.h"
#include "sweep.h"

#define FAIL_NTH	"/proc/thread-self/fail-nth"
#define DEBUGFS		"/sys/kernel/debug/"

bool sweep_configure_kernel(void)
{
	if (access(FAIL_NTH, F_OK) || access(DEBUGFS "failslab", F_OK))
		return false;

	/* scripts/vm reads this, and excuses vmalloc()'s complaints from here on. */
	write_text("/dev/kmsg", "injecting allocation failures\n");

	/* By default the kernel spares every allocation that may sleep, and single pages. */
	write_text(DEBUGFS "failslab/ignore-gfp-wait", "0");
	write_text(DEBUGFS "fail_page_alloc/ignore-gfp-wait", "0");
	write_text(DEBUGFS "fail_page_alloc/ignore-gfp-highmem", "0");
	write_text(DEBUGFS "fail_page_alloc/min-order", "0");

	write_text(DEBUGFS "failslab/verbose", "0");
	write_text(DEBUGFS "fail_page_alloc/verbose", "0");
	write_text(DEBUGFS "fail_usercopy/verbose", "0");
	return true;
}

bool sweep_next(struct sweep *sweep)
{
	if (!sweep->nth++) {
		sweep->fd = open(FAIL_NTH, O_RDWR | O_CLOEXEC);
		require(sweep->fd >= 0, FAIL_NTH);
	}
	if (!sweep->undisturbed)
		return true;

	if (!sweep->refusals)
		error(EXIT_FAILURE, 0, "no injected failure reached the operation");
	printf("# %d failures injected, %d reported\n", sweep->nth - 2, sweep->refusals);
	fflush(stdout);
	close(sweep->fd);
	return false;
}

void sweep_arm(struct sweep *sweep)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%d", sweep->nth);

	require(pwrite(sweep->fd, text, length, 0) == length, FAIL_NTH);
}

/* The count goes on falling meanwhile, so reading and clearing it may be what fails. */
static bool failure_was_pending(int fd)
{
	char first_digit;

	if (pread(fd, &first_digit, 1, 0) != 1)
		return true;
	if (first_digit == '0')
		return false;
	require(pwrite(fd, "0", 1, 0) == 1 || errno == EFAULT, FAIL_NTH);
	return true;
}

int sweep_disarm(struct sweep *sweep, int result)
{
	sweep->undisturbed = failure_was_pending(sweep->fd);
	if (result >= 0)
		return result;
	if (sweep->undisturbed)
		error(EXIT_FAILURE, -result, "the operation failed by itself");
	if (result != -ENOMEM && result != -EFAULT && result != -ENOBUFS)
		error(EXIT_FAILURE, -result, "failure %d gave a misleading error", sweep->nth);
	sweep->refusals++;
	return result;
}

int or_errno(int result)
{
	return result < 0 ? -errno : result;
}

void *sweep_mmap(struct sweep *sweep, int fd, uint64_t offset, uint64_t length, int protection)
{
	/* Far from all else, so that page tables have to be allocated too. */
	void *where = (void *)(1UL << 45);

	sweep_arm(sweep);
	where = mmap(where, length, protection, MAP_SHARED, fd, (off_t)offset);
	return sweep_disarm(sweep, where == MAP_FAILED ? -errno : 0) ? NULL : where;
}

void sweep_request(int command, int flags, const char *id, int tile, const char *name)
{
	int complete = family_ask(command, flags, id, tile, name).count;

	require(complete > 0, "an undisturbed request");
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		struct nl_msg *request = family_request(command, flags, id, tile, name);
		struct nl_sock *socket = family_connect();
		struct answer answer = {};

		if (!WITH_FAILURE(&sweep, family_exchange_on(socket, request, &answer)))
			require(answer.count == complete, "an answer was silently cut short");
		nl_socket_free(socket);
	}
}
