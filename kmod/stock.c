// SPDX-License-Identifier: GPL-2.0-only
/* Which of a device's tiles can be leased, and what the pages say of each. */
#include <linux/ktime.h>
#include <linux/slab.h>

#include "compat.h"
#include "device.h"
#include "fault.h"
#include "lease.h"
#include "ledger.h"
#include "metric.h"
#include "scrub.h"
#include "stock.h"

#define INHERITED_FLAGS (ASICMON_DEVICE_FAILED | ASICMON_DEVICE_WITHDRAWN)

LIST_HEAD(asicmon_stocks);

/* Free the result with kvfree(). */
struct asicmon_stock *asicmon_stock_new(struct asicmon_device *adev)
{
	struct asicmon_stock *stock;

	stock = kvzalloc(struct_size(stock, slots, adev->tile_count), GFP_KERNEL);
	if (!stock)
		return NULL;
	stock->adev = adev;
	stock->tile_count = adev->tile_count;
	init_rwsem(&stock->ops_rwsem);
	INIT_WORK(&stock->fault_work, asicmon_fault_work);
	INIT_LIST_HEAD(&stock->children);
	INIT_LIST_HEAD(&stock->sibling);
	INIT_LIST_HEAD(&stock->pick);
	for (u32 tile = 0; tile < stock->tile_count; tile++) {
		stock->slots[tile].stock = stock;
		mutex_init(&stock->slots[tile].ops_lock);
		INIT_WORK(&stock->slots[tile].scrub, asicmon_scrub_work);
	}
	return stock;
}

/* A family is at most a function, its virtual functions and their partitions deep. */
static bool any_below(struct asicmon_stock *stock, bool (*test)(struct asicmon_stock *relative))
{
	struct asicmon_stock *child;

	list_for_each_entry(child, &stock->children, sibling)
		if (test(child) || any_below(child, test))
			return true;
	return false;
}

/* Tests the devices that this one is a part of, and those that are parts of it. */
bool asicmon_stock_any_relative(struct asicmon_stock *stock,
				bool (*test)(struct asicmon_stock *relative))
{
	for (struct asicmon_stock *above = stock->parent; above; above = above->parent)
		if (test(above))
			return true;
	return any_below(stock, test);
}

static bool is_held(struct asicmon_stock *stock)
{
	return !bitmap_empty(stock->held, stock->tile_count);
}

static bool is_faulted(const struct asicmon_stock *stock, u32 tile)
{
	return stock->all_flags & ASICMON_DEVICE_FAILED || test_bit(tile, stock->hung) ||
	       test_bit(tile, stock->failed);
}

static bool is_withdrawn(const struct asicmon_stock *stock, u32 tile)
{
	return stock->all_flags & ASICMON_DEVICE_WITHDRAWN || test_bit(tile, stock->withdrawn);
}

static enum asicmon_tile_state state_of(const struct asicmon_stock *stock, u32 tile)
{
	if (stock->slots[tile].part)
		return ASICMON_TILE_LEASED;
	if (is_faulted(stock, tile))
		return ASICMON_TILE_FAULTED;
	if (is_withdrawn(stock, tile))
		return ASICMON_TILE_WITHDRAWN;
	if (test_bit(tile, stock->dirty))
		return ASICMON_TILE_SCRUBBING;
	if (stock->relative_held || stock->occupied || stock->flags & ASICMON_DEVICE_UNVERIFIED ||
	    asicmon_stock_lacks_gatekeeper(stock))
		return ASICMON_TILE_BLOCKED;
	return ASICMON_TILE_FREE;
}

static void refresh_tile(struct asicmon_stock *stock, u32 tile)
{
	const struct asicmon_part *part = stock->slots[tile].part;
	enum asicmon_tile_state state = state_of(stock, tile);
	u64 lease_id = part ? part->lease->id : 0;
	bool free = state == ASICMON_TILE_FREE;

	asicmon_ledger_assert_held();
	if (!stock->status)
		return;
	WRITE_ONCE(stock->slots[tile].lease_id, lease_id);
	WRITE_ONCE(stock->status[tile], lease_id << 8 | state);
	asicmon_ledger_stir();
	if (free == test_bit(tile, stock->free))
		return;
	__assign_bit(tile, stock->free, free);
	WRITE_ONCE(stock->free_count, stock->free_count + (free ? 1 : -1));
	asicmon_pool_recount(stock);
}

static void refresh_from(struct asicmon_stock *stock)
{
	struct asicmon_stock *child;

	stock->all_flags = stock->flags;
	if (stock->parent)
		stock->all_flags |= stock->parent->all_flags & INHERITED_FLAGS;
	stock->relative_held = asicmon_stock_any_relative(stock, is_held);
	for (u32 tile = 0; tile < stock->tile_count; tile++)
		refresh_tile(stock, tile);
	list_for_each_entry(child, &stock->children, sibling)
		refresh_from(child);
}

static void refresh_family(struct asicmon_stock *stock)
{
	while (stock->parent)
		stock = stock->parent;
	refresh_from(stock);
}

/* Acts on a change in one tile's condition, and tells its holder. */
void asicmon_stock_review_tile(struct asicmon_stock *stock, u32 tile)
{
	struct asicmon_part *part = stock->slots[tile].part;

	refresh_tile(stock, tile);
	if (part)
		asicmon_lease_review(part, is_faulted(stock, tile), is_withdrawn(stock, tile));
}

static bool review_tiles(struct asicmon_stock *stock)
{
	for (u32 tile = 0; tile < stock->tile_count; tile++)
		asicmon_stock_review_tile(stock, tile);
	return false;
}

/* Acts on any change in a device's condition, and tells the holders. */
void asicmon_stock_review(struct asicmon_stock *stock)
{
	refresh_family(stock);
	review_tiles(stock);
	any_below(stock, review_tiles);
}

static void set_holder(struct asicmon_stock *stock, u32 tile, struct asicmon_part *part)
{
	bool was_held = is_held(stock);

	WRITE_ONCE(stock->slots[tile].part, part);
	__assign_bit(tile, stock->held, part);
	__clear_bit(tile, stock->draining);
	refresh_tile(stock, tile);
	if (was_held != is_held(stock) && (stock->parent || !list_empty(&stock->children)))
		refresh_family(stock);
}

void asicmon_stock_take(struct asicmon_stock *stock, u32 tile, struct asicmon_part *part)
{
	set_holder(stock, tile, part);
}

/* The tile's window must be unmapped. */
void asicmon_stock_return(struct asicmon_stock *stock, u32 tile)
{
	struct asicmon_slot *slot = &stock->slots[tile];
	struct asicmon_lease *lease = slot->part->lease;
	bool dirty = asicmon_scrub_is_needed(stock);

	__assign_bit(tile, stock->dirty, dirty);
	set_holder(stock, tile, NULL);
	if (dirty)
		asicmon_scrub_queue(slot, lease);
}

static void link_if_child(struct asicmon_stock *parent, struct asicmon_stock *child)
{
	if (child->parent || strcmp(child->adev->info.parent, parent->adev->info.id))
		return;
	child->parent = parent;
	list_add_tail(&child->sibling, &parent->children);
}

/* A parent may come before its children or after. */
void asicmon_stock_attach(struct asicmon_stock *stock)
{
	struct asicmon_device *adev = stock->adev;
	struct asicmon_stock *other;

	lockdep_assert_held(&adev->lock);
	asicmon_ledger_lock();
	list_for_each_entry(other, &asicmon_stocks, node) {
		link_if_child(other, stock);
		if (stock->parent != other)
			link_if_child(stock, other);
	}
	list_add_tail(&stock->node, &asicmon_stocks);
	stock->status = asicmon_section_status(adev->kernel);
	stock->flags = adev->info.flags;
	strscpy(stock->kind, adev->info.driver, sizeof(stock->kind));
	asicmon_pool_join(stock);
	refresh_family(stock);
	asicmon_ledger_unlock();
}

static void leave_family(struct asicmon_stock *stock)
{
	struct asicmon_stock *child, *next;

	list_for_each_entry_safe(child, next, &stock->children, sibling) {
		list_del_init(&child->sibling);
		child->parent = NULL;
		asicmon_stock_review(child);
	}
	list_del_init(&stock->sibling);
	stock->parent = NULL;
}

/* Takes the device from its holders and out of the ledger. A second call does nothing. */
void asicmon_stock_detach(struct asicmon_stock *stock)
{
	asicmon_ledger_lock();
	if (stock->status) {
		for (u32 tile = 0; tile < stock->tile_count; tile++)
			if (stock->slots[tile].part)
				asicmon_lease_lose(stock->slots[tile].part, ASICMON_END_REMOVED);
		leave_family(stock);
		asicmon_pool_leave(stock);
		list_del(&stock->node);
		stock->status = NULL;
		asicmon_ledger_stir();
	}
	asicmon_ledger_unlock();
}

/* Follows a change in the device's flags or driver. */
void asicmon_stock_sync(struct asicmon_stock *stock)
{
	const struct asicmon_device_info *info = &stock->adev->info;

	lockdep_assert_held(&stock->adev->lock);
	asicmon_ledger_lock();
	if (stock->status) {
		if (strcmp(stock->kind, info->driver)) {
			asicmon_pool_leave(stock);
			strscpy(stock->kind, info->driver, sizeof(stock->kind));
			asicmon_pool_join(stock);
		}
		stock->flags = info->flags;
		asicmon_stock_review(stock);
	}
	asicmon_ledger_unlock();
}

/* Also brings *@until_ns forward to when the value goes stale. */
static bool read_bytes(struct asicmon_device *adev, const char *name, s64 *bytes, u64 *until_ns)
{
	struct asicmon_metric_walk walk = { .name = name, .tile = ASICMON_WHOLE_DEVICE };
	struct asicmon_metric metric;
	int exponent;

	if (!asicmon_metric_find(adev, &walk, &metric) ||
	    metric.record.status != ASICMON_STATUS_OK || metric.record.value < 0)
		return false;

	*bytes = metric.record.value;
	for (exponent = metric.desc->exponent; exponent < 0; exponent++)
		*bytes = div_s64(*bytes, 10);
	for (; exponent > 0; exponent--)
		if (check_mul_overflow(*bytes, 10LL, bytes))
			return false;
	*until_ns = min_t(u64, *until_ns,
			  metric.record.time_ns + (u64)metric.desc->max_age_ms * NSEC_PER_MSEC);
	return true;
}

/* Follows new records. Memory that is not known to be free counts as none. */
void asicmon_stock_sync_memory(struct asicmon_stock *stock)
{
	u64 until_ns = U64_MAX, free = 0;
	s64 used, total;

	if (read_bytes(stock->adev, "memory_used", &used, &until_ns) &&
	    read_bytes(stock->adev, "memory_total", &total, &until_ns) && total > used)
		free = total - used;

	asicmon_ledger_lock();
	if (free > stock->free_memory || ktime_get_ns() > stock->free_memory_until_ns)
		asicmon_ledger_stir();
	stock->free_memory = free;
	stock->free_memory_until_ns = until_ns;
	asicmon_ledger_unlock();
}
