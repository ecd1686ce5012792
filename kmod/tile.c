// SPDX-License-Identifier: GPL-2.0-only
/* Accounts for each tile's time, by activity. */
#include <asicmon/provider.h>
#include <linux/export.h>
#include <linux/ktime.h>
#include <linux/slab.h>

#include "compat.h"
#include "device.h"
#include "tile.h"

struct asicmon_tile *asicmon_tiles_new(u32 count)
{
	struct asicmon_tile *tiles = kvcalloc(count, sizeof(*tiles), GFP_KERNEL);
	u64 now = ktime_get_ns();

	for (u32 i = 0; tiles && i < count; i++) {
		spin_lock_init(&tiles[i].lock);
		tiles[i].activity = ASICMON_ACTIVITY_IDLE;
		tiles[i].since_ns = now;
	}
	return tiles;
}

/* One @now serves all of a device's tiles, so a tile may already be past it. */
static void advance(struct asicmon_tile *tile, u64 now)
{
	lockdep_assert_held(&tile->lock);
	if (now > tile->since_ns) {
		tile->total_ns[tile->activity] += now - tile->since_ns;
		tile->since_ns = now;
	}
}

/* Returns the time, no earlier than @now, that the totals run up to. */
u64 asicmon_tile_read(struct asicmon_tile *tile, u64 now, u64 total_ns[ASICMON_ACTIVITY_COUNT])
{
	spin_lock_irq(&tile->lock);
	advance(tile, now);
	memcpy(total_ns, tile->total_ns, sizeof(tile->total_ns));
	now = tile->since_ns;
	spin_unlock_irq(&tile->lock);
	return now;
}

/**
 * asicmon_tile_set_activity() - say what a tile does from now on
 * @adev: a registered device
 * @tile: the tile's index
 * @activity: what its time counts as, until the next call
 *
 * Context: any but NMI.
 */
void asicmon_tile_set_activity(struct asicmon_device *adev, unsigned int tile,
			       enum asicmon_activity activity)
{
	struct asicmon_tile *state;
	unsigned long flags;

	if (WARN_ON_ONCE(tile >= adev->tile_count || activity >= ASICMON_ACTIVITY_COUNT))
		return;

	state = &adev->tiles[tile];
	spin_lock_irqsave(&state->lock, flags);
	advance(state, ktime_get_ns());
	WRITE_ONCE(state->activity, activity);
	spin_unlock_irqrestore(&state->lock, flags);
}
EXPORT_SYMBOL_GPL(asicmon_tile_set_activity);
