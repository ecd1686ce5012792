// SPDX-License-Identifier: MIT
/* Lists. A list can be there while some of its items are missing. */
#include "runtime.h"
#include "source.h"

#define MAX_MAPPED_ARGUMENTS 4

static struct asimov_value empty_list(void)
{
	return rt_fail(ASICMON_STATUS_UNSUPPORTED, rt_string(""), "the list is empty");
}

struct asimov_value rt_map(struct asimov_context *c, const struct asimov_value *arg,
			   struct asimov_value (*op)(struct asimov_context *,
						     const struct asimov_value *))
{
	struct asimov_value *items = rt_new_items(c, arg[0].length);
	struct asimov_value each[MAX_MAPPED_ARGUMENTS];

	memcpy(each, arg, c->count * sizeof(*arg));
	for (uint32_t i = 0; i < arg[0].length; i++) {
		each[0] = arg[0].items[i];
		items[i] = rt_is_missing(each[0]) ? each[0] : op(c, each);
		items[i].time_ns = each[0].time_ns;
		items[i].identity = each[0].identity;
	}
	return rt_list(items, arg[0].length);
}

RT_OP(list)
{
	struct asimov_value *items = rt_new_items(c, c->count);

	for (uint32_t i = 0; i < c->count; i++) {
		items[i] = arg[i];
		items[i].identity = rt_mix(arg[i].identity, i);
	}
	return rt_list(items, c->count);
}

RT_OP(range)
{
	struct asimov_value *items;
	uint64_t count;

	if (!rt_to_unsigned(arg[0], &count) || count > RT_MAX_ITEMS)
		return rt_error(ASICMON_REASON_OUT_OF_RANGE, "a range runs to at most 65536");
	items = rt_new_items(c, count);
	for (uint32_t i = 0; i < count; i++) {
		items[i] = rt_number(i);
		items[i].identity = rt_mix(0, i);
	}
	return rt_list(items, count);
}

RT_OP(length)
{
	return rt_number(arg[0].length);
}

RT_OP(index)
{
	struct asimov_value position = arg[1];
	uint64_t index;

	if (position.number < 0)
		position = rt_add(position, rt_number(arg[0].length));
	if (rt_to_unsigned(position, &index) && index < arg[0].length)
		return arg[0].items[index];
	return rt_missing(ASICMON_STATUS_UNSUPPORTED, ASICMON_REASON_NOT_OFFERED,
			  rt_origin(c, arg[0].length ? arg[0].items[0] : arg[0]),
			  "the list has no item ", rt_op_to_text(c, &arg[1]));
}

RT_OP(lookup)
{
	for (uint32_t i = 0; i + 1 < arg[0].length; i += 2)
		if (rt_equal(arg[0].items[i], arg[1]))
			return arg[0].items[i + 1];
	return rt_malformed(c, arg[1], "the enumeration does not know this value", rt_string(""));
}

/* The item, the list, and the distance between the items that count. */
RT_OP(in_list)
{
	struct asimov_value result = rt_number(false);

	for (uint32_t i = 0; i < arg[1].length; i += (uint32_t)arg[2].number) {
		if (rt_equal(arg[1].items[i], arg[0]))
			return rt_number(true);
		if (rt_is_missing(arg[1].items[i]) && !rt_is_missing(result))
			result = arg[1].items[i];
	}
	return result;
}

/* An inner list that is missing becomes one missing item. */
RT_OP(flatten)
{
	const struct asimov_value *lists = arg[0].items;
	struct asimov_value *items;
	size_t count = 0;

	for (uint32_t i = 0; i < arg[0].length; i++)
		count += rt_is_missing(lists[i]) ? 1 : lists[i].length;
	items = rt_new_items(c, count);
	count = 0;
	for (uint32_t i = 0; i < arg[0].length; i++) {
		if (rt_is_missing(lists[i])) {
			items[count++] = lists[i];
			continue;
		}
		for (uint32_t j = 0; j < lists[i].length; j++, count++) {
			items[count] = lists[i].items[j];
			items[count].identity = rt_mix(items[count].identity, lists[i].identity);
		}
	}
	return rt_list(items, count);
}

RT_OP(append)
{
	struct asimov_value both = rt_op_list(c, arg);

	return rt_op_flatten(c, &both);
}

/* Stores the most telling of the missing items, if there is one. */
static bool find_missing(struct asimov_value list, struct asimov_value *missing)
{
	bool found = false;

	for (uint32_t i = 0; i < list.length; i++) {
		if (!rt_is_missing(list.items[i]))
			continue;
		*missing = found ? rt_more_telling(*missing, list.items[i]) : list.items[i];
		found = true;
	}
	return found;
}

static struct asimov_value extreme(struct asimov_value list, int direction)
{
	struct asimov_value best;

	if (!list.length)
		return empty_list();
	if (find_missing(list, &best))
		return best;
	best = list.items[0];
	for (uint32_t i = 1; i < list.length; i++)
		if (rt_compare(list.items[i], best) == direction)
			best = list.items[i];
	/* Whichever item wins, it is the same quantity as in the last sample. */
	return rt_decimal(best.number, best.exponent);
}

RT_OP(max)
{
	return extreme(arg[0], 1);
}

RT_OP(min)
{
	return extreme(arg[0], -1);
}

RT_OP(sum)
{
	struct asimov_value total = rt_number(0);

	find_missing(arg[0], &total);
	for (uint32_t i = 0; i < arg[0].length && !rt_is_missing(total); i++)
		total = rt_add(total, arg[0].items[i]);
	return total;
}

RT_OP(mean)
{
	struct asimov_value total = arg[0].length ? rt_op_sum(c, arg) : empty_list();

	return rt_is_missing(total) ? total : rt_divide(total, rt_number(arg[0].length));
}

/* One item that is @decisive settles it, whatever else is missing. */
static struct asimov_value quantify(struct asimov_value list, bool decisive)
{
	struct asimov_value result = rt_number(!decisive);

	for (uint32_t i = 0; i < list.length; i++)
		if (!rt_is_missing(list.items[i]) && rt_is_true(list.items[i]) == decisive)
			return rt_number(decisive);
	find_missing(list, &result);
	return result;
}

RT_OP(any)
{
	return quantify(arg[0], true);
}

RT_OP(all)
{
	return quantify(arg[0], false);
}

RT_OP(first)
{
	struct asimov_value missing;

	for (uint32_t i = 0; i < arg[0].length; i++)
		if (!rt_is_missing(arg[0].items[i]) || rt_is_pending(arg[0].items[i]))
			return arg[0].items[i];
	return find_missing(arg[0], &missing) ? missing : empty_list();
}

/* Failures stay in the list, and if nothing is left the list is missing, not empty. */
RT_OP(present)
{
	struct asimov_value *items = rt_new_items(c, arg[0].length), missing;
	uint32_t count = 0;

	for (uint32_t i = 0; i < arg[0].length; i++)
		if (!rt_is_unsupported(arg[0].items[i]) && !rt_is_pending(arg[0].items[i]))
			items[count++] = arg[0].items[i];
	return !count && find_missing(arg[0], &missing) ? missing : rt_list(items, count);
}
