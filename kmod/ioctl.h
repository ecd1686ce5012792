/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_IOCTL_H
#define ASICMON_IOCTL_H

#include <linux/types.h>

struct asicmon_lease;
struct file;

/* An open file: of /dev/asicmon, or of a lease. */
struct asicmon_client {
	/* NULL for /dev/asicmon. */
	struct asicmon_lease *lease;
	/* The lease's news, or the ledger's generation, when it was last asked for. */
	unsigned long seen;
	/* Some device may name it as its publisher, judge or gatekeeper. */
	bool has_duties;
};

long asicmon_ioctl(struct file *file, unsigned int command, unsigned long address);

#endif
