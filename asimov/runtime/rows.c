// SPDX-License-Identifier: MIT
/* Definitions that have a value for each row of a list: tiles and children. */
#include "runtime.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

struct rt_slot *rt_slot(struct asimov_context *c, uint32_t index)
{
	uint32_t outer_key = c->key;
	struct rt_slot *slot;

	if (!c->spec->definitions[index].scope)
		return &c->instance->slots[index];
	c->key = c->row.key;
	slot = rt_remember(c, RT_SLOT_SITE | index, sizeof(*slot));
	c->key = outer_key;
	return slot;
}

/* A row is a list: what names it, then its loop variables. Returns the first. */
struct asimov_value rt_enter_row(struct asimov_context *c, const struct asimov_scope *scope,
				 struct asimov_value item)
{
	if (rt_is_missing(item))
		return item;
	c->row = (struct rt_row){ .item = item, .key = item.identity, .tile = -1 };
	if (scope->kind == ASIMOV_SCOPE_TILES)
		c->row.tile = (int)item.items[0].number;
	/* What is kept for a child must not pass to another that takes its place in the list. */
	if (item.items[0].kind == ASIMOV_TEXT)
		c->row.key = rt_hash(item.items[0].text, item.items[0].length);
	return item.items[0];
}

RT_OP(item)
{
	return c->row.item;
}

/* The rows, and the definition whose value for each is wanted. */
RT_OP(column)
{
	uint32_t index = rt_index(arg[1]), count = 0;
	const struct asimov_scope *scope = &c->spec->scopes[c->spec->definitions[index].scope];
	struct asimov_value *items = rt_new_items(c, arg[0].length), list = rt_list(items, 0);
	struct rt_row outer_row = c->row;

	for (uint32_t i = 0; i < arg[0].length; i++) {
		struct asimov_value name = rt_enter_row(c, scope, arg[0].items[i]);

		if (rt_is_unsupported(name))
			continue;
		items[count] = rt_is_missing(name) ? name : rt_get(c, index);
		items[count].identity = rt_mix(items[count].identity, arg[0].items[i].identity);
		list.estimated |= items[count].estimated;
		if (items[count].time_ns > list.time_ns)
			list.time_ns = items[count].time_ns;
		list.length = ++count;
	}
	c->row = outer_row;
	return list;
}

static void publish_row(struct asimov_context *c, const struct asimov_scope *scope,
			struct asimov_child *to, const struct asimov_value *failure)
{
	for (uint32_t i = scope->first; i < scope->first + scope->count; i++)
		if (c->spec->definitions[i].role != ASIMOV_ROLE_VALUE)
			rt_publish(c, i, to, failure);
}

void rt_publish_tiles(struct asimov_context *c, const struct asimov_scope *scope,
		      struct asimov_value rows)
{
	struct rt_row outer_row = c->row;

	for (uint32_t tile = 0; tile < c->instance->tile_count; tile++) {
		if (!rt_is_missing(rows) && tile == rows.length)
			break;
		c->row.tile = (int)tile;
		if (!rt_is_missing(rows))
			rt_enter_row(c, scope, rows.items[tile]);
		publish_row(c, scope, &c->instance->self, rt_is_missing(rows) ? &rows : NULL);
	}
	c->row = outer_row;
}

static struct asimov_child *add_child(struct asimov_instance *instance, struct asimov_child child)
{
	size_t size = (instance->child_count + 1) * sizeof(child);
	struct asimov_child *children = instance->child_count < ASIMOV_MAX_CHILDREN ?
						realloc(instance->children, size) :
						NULL;

	if (!children)
		return NULL;
	instance->children = children;
	if (!rt_new_results(&child, instance->module->description.metric_count,
			    ASICMON_STATUS_UNSUPPORTED)) {
		rt_free_results(&child);
		return NULL;
	}
	instance->revision++;
	children[instance->child_count] = child;
	return &children[instance->child_count++];
}

static struct asimov_child *find_child(struct asimov_instance *instance, struct asimov_value name)
{
	struct asimov_child child = { .name = "_" };

	for (size_t i = 0; i < name.length && i < sizeof(child.name) - 1; i++)
		child.name[i] =
			(char)(name.text[i] && strchr(NAME_LETTERS, name.text[i]) ? name.text[i] :
										    '_');
	for (uint32_t i = 0; i < instance->child_count; i++)
		if (!strcmp(instance->children[i].name, child.name))
			return &instance->children[i];
	return add_child(instance, child);
}

static void remove_child(struct asimov_instance *instance, uint32_t i)
{
	rt_free_results(&instance->children[i]);
	memmove(&instance->children[i], &instance->children[i + 1],
		(--instance->child_count - i) * sizeof(*instance->children));
	instance->revision++;
}

/* Returns a bit for each child that is in @rows. A row that cannot be read goes to @failure. */
static uint64_t publish_listed(struct asimov_context *c, const struct asimov_scope *scope,
			       struct asimov_value rows, struct asimov_value *failure)
{
	struct rt_row outer_row = c->row;
	uint64_t seen = 0;

	for (uint32_t i = 0; i < rows.length; i++) {
		struct asimov_value name = rt_enter_row(c, scope, rows.items[i]);
		struct asimov_child *child =
			rt_is_missing(name) ? NULL : find_child(c->instance, name);

		if (rt_is_missing(name) && !rt_is_unsupported(name))
			*failure = name;
		if (!child)
			continue;
		seen |= 1ULL << (child - c->instance->children);
		publish_row(c, scope, child, NULL);
	}
	c->row = outer_row;
	return seen;
}

void rt_publish_children(struct asimov_context *c, const struct asimov_scope *scope,
			 struct asimov_value rows)
{
	struct asimov_instance *instance = c->instance;
	struct asimov_value failure = rows;
	uint64_t seen = rt_is_missing(rows) ? 0 : publish_listed(c, scope, rows, &failure);

	for (uint32_t i = instance->child_count; i--;) {
		if (seen >> i & 1)
			continue;
		if (rt_is_missing(failure) && !rt_is_unsupported(failure))
			publish_row(c, scope, &instance->children[i], &failure);
		else
			remove_child(instance, i);
	}
}
