// SPDX-License-Identifier: GPL-2.0-only
/* An index of what is free, so that placement need not look at every device. */
#include <linux/slab.h>

#include "compat.h"
#include "device.h"
#include "pool.h"
#include "stock.h"

#define LIST_AT(scope, unit) LIST_HEAD_INIT(lists[ASICMON_SCOPE_##scope][ASICMON_UNIT_##unit])

static struct list_head lists[ASICMON_SCOPES][ASICMON_UNITS] = {
	{ LIST_AT(SWITCH, TILE), LIST_AT(SWITCH, DEVICE) },
	{ LIST_AT(NODE, TILE), LIST_AT(NODE, DEVICE) },
	{ LIST_AT(HOST, TILE), LIST_AT(HOST, DEVICE) },
};

struct list_head *asicmon_pool_list(enum asicmon_scope scope, enum asicmon_unit unit)
{
	return &lists[scope][unit];
}

static bool comes_before(struct rb_node *node, const struct rb_node *other)
{
	const struct asicmon_member *a = rb_entry(node, struct asicmon_member, node);
	const struct asicmon_member *b = rb_entry(other, struct asicmon_member, node);

	if (a->free != b->free)
		return a->free > b->free;
	return a->stock->adev->info.handle < b->stock->adev->info.handle;
}

static void set_free(struct asicmon_member *member, u32 free)
{
	struct asicmon_pool *pool = member->pool;

	if (!pool || free == member->free)
		return;
	if (member->free)
		rb_erase(&member->node, &pool->members);
	pool->free += free - member->free;
	member->free = free;
	if (free)
		rb_add(&member->node, &pool->members, comes_before);
}

void asicmon_pool_recount(struct asicmon_stock *stock)
{
	for (int i = 0; i < ASICMON_POOLS_PER_STOCK; i++) {
		bool tiles = i % ASICMON_UNITS == ASICMON_UNIT_TILE;

		set_free(&stock->members[i],
			 tiles ? stock->free_count : stock->free_count == stock->tile_count);
	}
}

static struct asicmon_pool *get_pool(struct list_head *list, const char *kind, const char *place)
{
	struct asicmon_pool *pool;

	list_for_each_entry(pool, list, node)
		if (!strcmp(pool->kind, kind) && !strcmp(pool->place, place))
			goto found;

	/* A driver's binding brings us here, and cannot be refused. */
	pool = kzalloc(sizeof(*pool), GFP_KERNEL | __GFP_NOFAIL);
	strscpy(pool->kind, kind, sizeof(pool->kind));
	strscpy(pool->place, place, sizeof(pool->place));
	list_add_tail(&pool->node, list);
found:
	pool->users++;
	return pool;
}

void asicmon_pool_join(struct asicmon_stock *stock)
{
	const struct asicmon_device_info *info = &stock->adev->info;
	char node[sizeof("-2147483648")];
	const char *places[ASICMON_SCOPES] = { info->pcie_switch, node, "host" };

	snprintf(node, sizeof(node), "%d", info->numa_node);
	for (int i = 0; i < ASICMON_POOLS_PER_STOCK; i++) {
		int scope = i / ASICMON_UNITS, unit = i % ASICMON_UNITS;

		stock->members[i].stock = stock;
		if (places[scope][0])
			stock->members[i].pool = get_pool(&lists[scope][unit], stock->kind,
							  places[scope]);
	}
	asicmon_pool_recount(stock);
}

void asicmon_pool_leave(struct asicmon_stock *stock)
{
	for (int i = 0; i < ASICMON_POOLS_PER_STOCK; i++) {
		struct asicmon_pool *pool = stock->members[i].pool;

		set_free(&stock->members[i], 0);
		stock->members[i].pool = NULL;
		if (pool && !--pool->users) {
			list_del(&pool->node);
			kfree(pool);
		}
	}
}

struct rb_node *asicmon_pool_first_with_at_most(struct asicmon_pool *pool, u32 free)
{
	struct rb_node *node = pool->members.rb_node, *found = NULL;

	while (node) {
		if (asicmon_member_of(node)->free <= free) {
			found = node;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	return found;
}
