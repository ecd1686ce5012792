// SPDX-License-Identifier: GPL-2.0-only
/* Chooses the tiles for a request, or says why there are none. */
#include <linux/ktime.h>
#include <linux/list_sort.h>
#include <linux/string.h>

#include "compat.h"
#include "device.h"
#include "place.h"

/* Ever finer tests of a tile. The first that leaves too few is the reason for a refusal. */
enum sieve {
	EXISTS,
	IN_SERVICE,
	VERIFIED,
	HAS_GATEKEEPER,
	MAY_HAVE_MEMORY,
	NOT_HELD,
	NOT_RESERVED,
	NOT_OCCUPIED,
	FREE_NOW,
};

static const enum asicmon_refusal refusals[] = {
	[EXISTS] = ASICMON_REFUSAL_TOO_FEW,
	[IN_SERVICE] = ASICMON_REFUSAL_OUT_OF_SERVICE,
	[VERIFIED] = ASICMON_REFUSAL_UNVERIFIED,
	[HAS_GATEKEEPER] = ASICMON_REFUSAL_NO_GATEKEEPER,
	[MAY_HAVE_MEMORY] = ASICMON_REFUSAL_MEMORY,
	[NOT_HELD] = ASICMON_REFUSAL_HELD,
	[NOT_RESERVED] = ASICMON_REFUSAL_QUEUED,
	[NOT_OCCUPIED] = ASICMON_REFUSAL_OCCUPIED,
	[FREE_NOW] = ASICMON_REFUSAL_HELD,
};

static bool any_reserved;

static enum asicmon_unit unit_of(const struct asicmon_request *request)
{
	return request->flags & ASICMON_LEASE_DEVICES ? ASICMON_UNIT_DEVICE : ASICMON_UNIT_TILE;
}

static bool is_of_kind(const struct asicmon_request *request, const char *driver)
{
	return !request->kind[0] || !strcmp(request->kind, driver) ||
	       !strcmp(request->kind, driver + str_has_prefix(driver, "asicmon_"));
}

static bool has_memory(const struct asicmon_request *request, const struct asicmon_stock *stock)
{
	return !request->min_free_memory || (stock->free_memory >= request->min_free_memory &&
					     ktime_get_ns() <= stock->free_memory_until_ns);
}

/* Takes out of @tiles those that fail one test. False if the whole device fails it. */
static bool apply(enum sieve sieve, const struct asicmon_request *request,
		  const struct asicmon_stock *stock, unsigned long *tiles)
{
	u32 count = stock->tile_count;
	DECLARE_TILES(kept);

	if (request->flags & ASICMON_LEASE_MAINTENANCE && sieve != EXISTS && sieve != NOT_HELD &&
	    sieve != FREE_NOW)
		return true;

	switch (sieve) {
	case EXISTS:
		if (stock->named)
			bitmap_and(tiles, tiles, stock->named, count);
		return stock->status && (stock->named || !request->choice_count) &&
		       is_of_kind(request, stock->kind) &&
		       asicmon_stock_level(stock) >= request->min_level;
	case IN_SERVICE:
		bitmap_andnot(tiles, tiles, stock->hung, count);
		bitmap_andnot(tiles, tiles, stock->failed, count);
		bitmap_andnot(tiles, tiles, stock->withdrawn, count);
		return !(stock->all_flags & (ASICMON_DEVICE_FAILED | ASICMON_DEVICE_WITHDRAWN));
	case VERIFIED:
		return !(stock->flags & ASICMON_DEVICE_UNVERIFIED);
	case HAS_GATEKEEPER:
		return !asicmon_stock_lacks_gatekeeper(stock);
	case MAY_HAVE_MEMORY:
		/* Its holders may give some back. */
		return has_memory(request, stock) || !bitmap_empty(stock->held, count);
	case NOT_HELD:
		bitmap_andnot(kept, stock->held, stock->draining, count);
		bitmap_andnot(tiles, tiles, kept, count);
		return !stock->relative_held && has_memory(request, stock);
	case NOT_RESERVED:
		bitmap_andnot(tiles, tiles, stock->reserved, count);
		return true;
	case NOT_OCCUPIED:
		return !stock->occupied;
	default:
		bitmap_andnot(tiles, tiles, stock->held, count);
		bitmap_andnot(tiles, tiles, stock->dirty, count);
		return true;
	}
}

/* Finds the device's tiles that pass every test up to @last. Returns how many units they make. */
static u32 sift(const struct asicmon_request *request, const struct asicmon_stock *stock,
		enum sieve last, unsigned long *tiles)
{
	bitmap_fill(tiles, stock->tile_count);
	for (enum sieve sieve = EXISTS; sieve <= last; sieve++)
		if (!apply(sieve, request, stock, tiles))
			return 0;
	if (unit_of(request) == ASICMON_UNIT_DEVICE)
		return bitmap_full(tiles, stock->tile_count);
	return bitmap_weight(tiles, stock->tile_count);
}

static void mark_named(const struct asicmon_request *request, bool on)
{
	for (u32 i = 0; i < request->choice_count; i++)
		request->choices[i].adev->stock->named = on ? request->choices[i].tiles : NULL;
}

static bool is_picked(struct asicmon_stock *stock)
{
	return !list_empty(&stock->pick);
}

/* Picks what it can of one device. True once the request has enough. */
static bool pick_from(const struct asicmon_request *request, struct asicmon_stock *stock,
		      struct asicmon_picks *picks)
{
	u32 units, wanted = request->count - picks->units;

	if (is_picked(stock) || asicmon_stock_any_relative(stock, is_picked))
		return false;
	units = sift(request, stock, FREE_NOW, stock->picked);
	if (!units)
		return false;

	if (units > wanted) {
		u32 surplus = find_nth_bit(stock->picked, stock->tile_count, wanted);

		bitmap_clear(stock->picked, surplus, stock->tile_count - surplus);
		units = wanted;
	}
	list_add_tail(&stock->pick, &picks->stocks);
	picks->units += units;
	picks->tiles += bitmap_weight(stock->picked, stock->tile_count);
	return units == wanted;
}

void asicmon_place_forget(struct asicmon_picks *picks)
{
	while (!list_empty(&picks->stocks))
		list_del_init(picks->stocks.next);
	picks->units = 0;
	picks->tiles = 0;
}

static bool pick_named(const struct asicmon_request *request, struct asicmon_picks *picks)
{
	for (u32 i = 0; i < request->choice_count; i++)
		if (pick_from(request, request->choices[i].adev->stock, picks))
			return true;
	return false;
}

static bool may_serve(const struct asicmon_request *request, const struct asicmon_pool *pool)
{
	return pool->free >= request->count && is_of_kind(request, pool->kind);
}

/* The device with the least free that is enough, which keeps large ones for large requests. */
static struct asicmon_member *best_fit(const struct asicmon_request *request,
				       struct asicmon_pool *pool)
{
	struct rb_node *end = asicmon_pool_first_with_at_most(pool, request->count - 1);
	struct rb_node *last = end ? rb_prev(end) : rb_last(&pool->members);
	DECLARE_TILES(tiles);

	/* Each round tries, by handle, the members that have as much free as @last. */
	for (; last; last = rb_prev(end)) {
		struct rb_node *first, *node;

		first = asicmon_pool_first_with_at_most(pool, asicmon_member_of(last)->free);
		for (node = first; node != end; node = rb_next(node)) {
			struct asicmon_member *member = asicmon_member_of(node);

			if (sift(request, member->stock, FREE_NOW, tiles) >= request->count)
				return member;
		}
		end = first;
	}
	return NULL;
}

static bool pick_one_device(const struct asicmon_request *request, struct asicmon_picks *picks)
{
	struct asicmon_member *best = NULL;
	struct asicmon_pool *pool;

	list_for_each_entry(pool, asicmon_pool_list(ASICMON_SCOPE_HOST, unit_of(request)), node) {
		struct asicmon_member *fit;

		fit = may_serve(request, pool) ? best_fit(request, pool) : NULL;
		if (fit && (!best || fit->free < best->free))
			best = fit;
	}
	return best && pick_from(request, best->stock, picks);
}

/* The emptiest devices come first, so that a lease spans few; a parent would bar its children. */
static bool pick_from_pool(const struct asicmon_request *request, struct asicmon_pool *pool,
			   struct asicmon_picks *picks)
{
	for (int parents = 0; parents <= 1; parents++) {
		for (struct rb_node *node = rb_first(&pool->members); node; node = rb_next(node)) {
			struct asicmon_stock *stock = asicmon_member_of(node)->stock;

			if (parents != list_empty(&stock->children) &&
			    pick_from(request, stock, picks))
				return true;
		}
	}
	return false;
}

static bool pick_closest(const struct asicmon_request *request, struct asicmon_picks *picks)
{
	struct asicmon_pool *pool;

	for (enum asicmon_scope scope = 0; scope < ASICMON_SCOPES; scope++) {
		list_for_each_entry(pool, asicmon_pool_list(scope, unit_of(request)), node) {
			if (may_serve(request, pool) && pick_from_pool(request, pool, picks))
				return true;
			asicmon_place_forget(picks);
		}
	}

	/* No one kind has enough. */
	list_for_each_entry(pool, asicmon_pool_list(ASICMON_SCOPE_HOST, unit_of(request)), node)
		if (is_of_kind(request, pool->kind) && pick_from_pool(request, pool, picks))
			return true;
	return false;
}

static int compare_handles(void *unused, const struct list_head *a, const struct list_head *b)
{
	return list_entry(a, struct asicmon_stock, pick)->adev->info.handle >
	       list_entry(b, struct asicmon_stock, pick)->adev->info.handle;
}

/* After a success, call asicmon_place_forget() before anything else is placed. */
bool asicmon_place(const struct asicmon_request *request, struct asicmon_picks *picks)
{
	bool placed;

	*picks = (struct asicmon_picks) { .stocks = LIST_HEAD_INIT(picks->stocks) };
	mark_named(request, true);
	if (request->wants_all || request->choice_count == 1)
		placed = pick_named(request, picks);
	else
		placed = pick_one_device(request, picks) || pick_closest(request, picks);
	mark_named(request, false);

	if (placed)
		list_sort(NULL, &picks->stocks, compare_handles);
	else
		asicmon_place_forget(picks);
	return placed;
}

/* A device can be had or its children can, but not both. */
static u32 count_family(const struct asicmon_request *request, struct asicmon_stock *stock,
			enum sieve last, unsigned long *scratch)
{
	struct asicmon_stock *child;
	u32 below = 0;

	list_for_each_entry(child, &stock->children, sibling)
		below += count_family(request, child, last, scratch);
	return max(below, sift(request, stock, last, scratch));
}

/* Stops counting once there are enough. */
static u32 count_passing(const struct asicmon_request *request, enum sieve last)
{
	struct asicmon_stock *stock;
	DECLARE_TILES(scratch);
	u32 units = 0;

	list_for_each_entry(stock, &asicmon_stocks, node) {
		if (!stock->parent)
			units += count_family(request, stock, last, scratch);
		if (units >= request->count)
			break;
	}
	return units;
}

/* Refuses a request that could not be placed, with the reason. */
int asicmon_place_explain(struct asicmon_request *request)
{
	enum sieve sieve = EXISTS;
	u32 units;

	mark_named(request, true);
	while ((units = count_passing(request, sieve)) >= request->count && sieve < FREE_NOW)
		sieve++;
	mark_named(request, false);

	request->hopeless = sieve == EXISTS;
	request->nearly_free = sieve == FREE_NOW;
	return asicmon_request_refuse(request, refusals[sieve], min(units, request->count - 1));
}

/* The request cannot be met with fewer tiles than this. Enough devices must exist. */
u32 asicmon_place_least_tiles(const struct asicmon_request *request)
{
	u32 smallest = ASICMON_MAX_TILES;
	struct asicmon_stock *stock;
	DECLARE_TILES(tiles);

	if (unit_of(request) == ASICMON_UNIT_TILE)
		return request->count;
	mark_named(request, true);
	list_for_each_entry(stock, &asicmon_stocks, node)
		if (sift(request, stock, EXISTS, tiles))
			smallest = min(smallest, stock->tile_count);
	mark_named(request, false);
	return request->count * smallest;
}

static bool reserve_whole(struct asicmon_stock *stock)
{
	bitmap_fill(stock->reserved, stock->tile_count);
	return false;
}

/* Keeps from later requests every tile that this one could use, held or not. */
void asicmon_place_reserve(const struct asicmon_request *request)
{
	struct asicmon_stock *stock;
	DECLARE_TILES(tiles);

	any_reserved = true;
	mark_named(request, true);
	list_for_each_entry(stock, &asicmon_stocks, node) {
		if (sift(request, stock, MAY_HAVE_MEMORY, tiles)) {
			bitmap_or(stock->reserved, stock->reserved, tiles, stock->tile_count);
			asicmon_stock_any_relative(stock, reserve_whole);
		}
	}
	mark_named(request, false);
}

void asicmon_place_unreserve_all(void)
{
	struct asicmon_stock *stock;

	if (!any_reserved)
		return;
	any_reserved = false;
	list_for_each_entry(stock, &asicmon_stocks, node)
		bitmap_zero(stock->reserved, stock->tile_count);
}
