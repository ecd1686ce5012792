/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_POOL_H
#define ASICMON_POOL_H

#include <linux/asicmon.h>
#include <linux/list.h>
#include <linux/rbtree.h>

struct asicmon_stock;

/* From the closest to the widest. */
enum asicmon_scope {
	ASICMON_SCOPE_SWITCH,
	ASICMON_SCOPE_NODE,
	ASICMON_SCOPE_HOST,
	ASICMON_SCOPES,
};

enum asicmon_unit {
	ASICMON_UNIT_TILE,
	ASICMON_UNIT_DEVICE,
	ASICMON_UNITS,
};

#define ASICMON_POOLS_PER_STOCK (ASICMON_SCOPES * ASICMON_UNITS)

/* The devices of one kind in one place, and how many units they have free. */
struct asicmon_pool {
	struct list_head node;
	char kind[ASICMON_DRIVER_SIZE];
	char place[ASICMON_ID_SIZE];
	unsigned int users;
	u32 free;
	/* Members with something free: the most first, and equals by handle. */
	struct rb_root members;
};

/* A device's entry in a pool. */
struct asicmon_member {
	struct rb_node node;
	struct asicmon_pool *pool;
	struct asicmon_stock *stock;
	u32 free;
};

static inline struct asicmon_member *asicmon_member_of(struct rb_node *node)
{
	return rb_entry_safe(node, struct asicmon_member, node);
}

/* All of these need the ledger's lock. */
struct list_head *asicmon_pool_list(enum asicmon_scope scope, enum asicmon_unit unit);
void asicmon_pool_join(struct asicmon_stock *stock);
void asicmon_pool_leave(struct asicmon_stock *stock);
void asicmon_pool_recount(struct asicmon_stock *stock);
struct rb_node *asicmon_pool_first_with_at_most(struct asicmon_pool *pool, u32 free);

#endif
