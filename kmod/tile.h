/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_TILE_H
#define ASICMON_TILE_H

#include <linux/asicmon_netlink.h>
#include <linux/spinlock.h>

#define ASICMON_ACTIVITY_COUNT (ASICMON_ACTIVITY_QUIESCE + 1)

/* A tile of a cooperating device. */
struct asicmon_tile {
	/* Guards the rest, and is taken in interrupt handlers. */
	spinlock_t lock;
	enum asicmon_activity activity;
	u64 since_ns;
	/* Up to @since_ns. */
	u64 total_ns[ASICMON_ACTIVITY_COUNT];
};

struct asicmon_tile *asicmon_tiles_new(u32 count);
u64 asicmon_tile_read(struct asicmon_tile *tile, u64 now, u64 total_ns[ASICMON_ACTIVITY_COUNT]);

#endif
