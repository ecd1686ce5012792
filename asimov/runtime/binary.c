// SPDX-License-Identifier: MIT
/* Fields of binary structs. Every access is checked against the data's length. */
#include <math.h>

#include "source.h"

/* The arguments of load and store. */
enum {
	WHOLE,
	NAME,
	OFFSET,
	FORMAT,
	COUNT,
	STRIDE,
	SIZEOF_MEMBER,
	VALUE = SIZEOF_MEMBER
};

static bool is_big_endian(unsigned int format)
{
	return format & ASIMOV_BIG_ENDIAN || __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
}

static uint64_t all_ones(unsigned int format)
{
	unsigned int bits = 8 * (format & ASIMOV_SIZE_MASK);

	return bits < 64 ? (1ULL << bits) - 1 : UINT64_MAX;
}

static uint64_t load_integer(const char *from, unsigned int format)
{
	size_t size = format & ASIMOV_SIZE_MASK;
	uint64_t bits = 0;

	for (size_t i = 0; i < size; i++)
		bits = bits << 8 | (unsigned char)from[is_big_endian(format) ? i : size - 1 - i];
	return bits;
}

void rt_store_integer(char *to, unsigned int format, uint64_t bits)
{
	size_t size = format & ASIMOV_SIZE_MASK;

	for (size_t i = 0; i < size; i++, bits >>= 8)
		to[is_big_endian(format) ? size - 1 - i : i] = (char)bits;
}

static long double load_float(const char *from, unsigned int format)
{
	double wide;
	float narrow;

	if ((format & ASIMOV_SIZE_MASK) == sizeof(narrow)) {
		memcpy(&narrow, from, sizeof(narrow));
		return narrow;
	}
	memcpy(&wide, from, sizeof(wide));
	return wide;
}

static struct asimov_value load_number(struct asimov_context *c, const struct asimov_value *arg,
				       const char *from)
{
	unsigned int format = rt_index(arg[FORMAT]);
	uint64_t bits = load_integer(from, format), ones = all_ones(format);
	long double number = bits;

	if (format & ASIMOV_FLOAT)
		number = load_float(from, format);
	else if (format & ASIMOV_SIGNED && bits > ones / 2)
		number = -(long double)(ones - bits) - 1;
	if (isfinite(number) && !(format & ASIMOV_UNLESS_ONES && bits == ones))
		return rt_number(number);
	return rt_missing(ASICMON_STATUS_UNSUPPORTED, ASICMON_REASON_NOT_OFFERED,
			  rt_origin(c, arg[WHOLE]), "has no value in ", arg[NAME]);
}

static struct asimov_value too_short(struct asimov_context *c, const struct asimov_value *arg)
{
	return rt_malformed(c, arg[WHOLE], "is too short to hold ", arg[NAME]);
}

/* A nested struct is all the rest of the data, since its own fields check their bounds. */
static struct asimov_value load_item(struct asimov_context *c, const struct asimov_value *arg,
				     uint64_t offset)
{
	unsigned int format = rt_index(arg[FORMAT]);
	struct asimov_value whole = arg[WHOLE], item;

	if (offset >= whole.length || (format & ASIMOV_SIZE_MASK) > whole.length - offset)
		return too_short(c, arg);
	if (format & ASIMOV_NESTED)
		item = rt_slice(whole, offset, whole.length - offset);
	else
		item = load_number(c, arg, whole.text + offset);
	item.identity = rt_mix(whole.identity, (uint32_t)offset);
	item.time_ns = whole.time_ns;
	return item;
}

static struct asimov_value load_list(struct asimov_context *c, const struct asimov_value *arg,
				     uint64_t offset, uint32_t count)
{
	struct asimov_value *items = rt_new_items(c, count);
	uint64_t stride = rt_index(arg[STRIDE]);

	for (uint32_t i = 0; i < count; i++, offset += stride) {
		struct asimov_value size;

		items[i] = load_item(c, arg, offset);
		if (rt_status(items[i]) == ASICMON_STATUS_ERROR)
			return items[i];
		if (arg[SIZEOF_MEMBER].number < 0)
			continue;
		size = rt_member(c, rt_index(arg[SIZEOF_MEMBER]), items[i]);
		/* Nothing after an item of unknown size can be found. */
		if (rt_is_missing(size) || !rt_to_unsigned(size, &stride) || !stride ||
		    stride > arg[WHOLE].length)
			return rt_list(items, i);
	}
	return rt_list(items, count);
}

RT_OP(load)
{
	struct asimov_value whole = arg[WHOLE];
	uint64_t offset, count;

	if (!rt_to_unsigned(arg[OFFSET], &offset) || offset > whole.length)
		return too_short(c, arg);
	if (!(rt_index(arg[FORMAT]) & ASIMOV_ARRAY))
		return load_item(c, arg, offset);
	if (!rt_to_unsigned(arg[COUNT], &count) || count > whole.length - offset)
		return too_short(c, arg);
	if (rt_index(arg[FORMAT]) & ASIMOV_CHARS)
		return rt_file_text(rt_slice(whole, offset, count));
	return load_list(c, arg, offset, (uint32_t)count);
}

RT_OP(zeros)
{
	size_t size = rt_index(arg[0]);

	/* One more, so that no two structs share an address. */
	return rt_text(memset(rt_allocate(c, size + 1), 0, size), size);
}

static bool store_number(char *to, unsigned int format, long double number)
{
	uint64_t ones = all_ones(format);
	double wide = (double)number;
	float narrow = (float)number;

	if (format & ASIMOV_FLOAT) {
		memcpy(to, ones == UINT32_MAX ? (void *)&narrow : (void *)&wide,
		       format & ASIMOV_SIZE_MASK);
		return true;
	}
	number = roundl(number);
	if (number > ones || number < -(long double)(ones >> 1) - 1)
		return false;
	rt_store_integer(to, format, number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number);
	return true;
}

static bool store_item(const struct asimov_value *arg, char *to, struct asimov_value item)
{
	size_t stride = rt_index(arg[STRIDE]);

	if (item.kind == ASIMOV_NUMBER)
		return store_number(to, rt_index(arg[FORMAT]), rt_real(item));
	memcpy(to, item.text, item.length < stride ? item.length : stride);
	return true;
}

/*
 * Changes a struct that zeros() has just made, at a place that the compiler has
 * checked. One item given for a whole array fills it.
 */
RT_OP(store)
{
	char *to = (char *)arg[WHOLE].text + rt_index(arg[OFFSET]);
	uint32_t room = arg[COUNT].number < 0 ? 1 : rt_index(arg[COUNT]);
	struct asimov_value value = arg[VALUE];
	bool list = value.kind == ASIMOV_LIST, fits = !list || value.length <= room;

	if (rt_index(arg[FORMAT]) & ASIMOV_CHARS) {
		fits = value.length < room;
		memcpy(to, value.text, fits ? value.length : 0);
		room = 0;
	}
	for (size_t i = 0; fits && i < room && (!list || i < value.length); i++) {
		struct asimov_value item = list ? value.items[i] : value;

		if (rt_is_missing(item))
			return item;
		fits = store_item(arg, to + i * rt_index(arg[STRIDE]), item);
	}
	if (fits)
		return arg[WHOLE];
	return rt_missing(ASICMON_STATUS_ERROR, ASICMON_REASON_OUT_OF_RANGE, rt_string(""),
			  "the value does not fit in ", arg[NAME]);
}
