/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_RECORD_H
#define ASICMON_RECORD_H

#include <linux/asicmon_lease.h>

struct asicmon_client;
struct asicmon_lease;
struct pid_namespace;
struct user_namespace;

/* Who asks about a lease. */
struct asicmon_viewer {
	struct pid_namespace *pid_ns;
	struct user_namespace *user_ns;
	/* Sees owners outside its pid namespace too. */
	bool sees_all;
};

void asicmon_record_describe(const struct asicmon_lease *lease, const struct asicmon_viewer *viewer,
			     u64 now, struct asicmon_lease_get *out);
int asicmon_record_get(struct asicmon_client *client, struct asicmon_lease_get *args);

#endif
