// SPDX-License-Identifier: GPL-2.0-only
/* Dumps of 640 devices and over 2,048 tiles give each object once, or say that they did not. */
#include "lib/test.h"

#define FIRST		100
#define DEVICES		scaled(640, 160)
/* The first device is the largest allowed, and the others have two tiles. */
#define TILES		(ASICMON_MAX_TILES + 2 * (DEVICES - 1))
/* The standard ones and the simulator's own. */
#define DEVICE_METRICS	24
#define TILE_METRICS	15

struct census {
	int count;
	int out_of_order;
	struct object last;
};

FIXTURE(fleet) {};

FIXTURE_SETUP(fleet)
{
}

FIXTURE_TEARDOWN(fleet)
{
	for (int i = 0; i < DEVICES; i++)
		sim_remove(FIRST + i);
}

static int64_t position(const struct object *object)
{
	return NUMBER(*object, HANDLE) << 16 | (HAS(*object, TILE) ? NUMBER(*object, TILE) + 1 : 0);
}

static void count_added(const struct object *object, void *context)
{
	struct census *census = context;

	if (position(object) == position(&census->last))
		census->out_of_order += !strcmp(object->name, census->last.name);
	else
		census->out_of_order += position(object) < position(&census->last);
	census->count += strncmp(object->id, "sim", 3) == 0 && strlen(object->id) == 6;
	census->last = *object;
}

static void expect_dump(struct __test_metadata *_metadata, struct nl_msg *request, int count)
{
	struct census census = {};
	struct answer answer = { .visit = count_added, .context = &census };

	family_exchange(request, &answer);
	EXPECT_EQ(0, answer.error);
	EXPECT_FALSE(answer.interrupted);
	EXPECT_LT(1, answer.datagrams);
	EXPECT_EQ(count, census.count);
	EXPECT_EQ(0, census.out_of_order);
}

#define DUMP(what, id, tile, name) \
	family_request(ASICMON_CMD_##what##_GET, NLM_F_DUMP, id, tile, name)

TEST_F(fleet, every_object_comes_once)
{
	char last[ASICMON_ID_SIZE];

	for (int i = 0; i < DEVICES; i++)
		sim_add(FIRST + i, i ? 2 : ASICMON_MAX_TILES);

	expect_dump(_metadata, DUMP(DEVICE, NULL, NO_TILE, NULL), DEVICES);
	expect_dump(_metadata, DUMP(TILE, NULL, NO_TILE, NULL), TILES);
	expect_dump(_metadata, DUMP(TILE, NULL, 1, NULL), DEVICES);
	expect_dump(_metadata, DUMP(METRIC, NULL, NO_TILE, NULL),
		    DEVICES * DEVICE_METRICS + TILES * TILE_METRICS);
	expect_dump(_metadata, DUMP(METRIC, NULL, NO_TILE, "device_utilization"), DEVICES);
	expect_dump(_metadata, DUMP(METRIC, NULL, 1, NULL), DEVICES * TILE_METRICS);
	expect_dump(_metadata, DUMP(METRIC, "sim100", NO_TILE, "exec_time"), ASICMON_MAX_TILES);
	snprintf(last, sizeof(last), "sim%d", FIRST + DEVICES - 1);
	EXPECT_TRUE(EVENTUALLY(get_value(last, NO_TILE, "device_utilization") == 0));
}

static void remove_first(const struct object *object, void *context)
{
	bool *done = context;

	if (!*done)
		sim_remove(FIRST);
	*done = true;
}

TEST_F(fleet, a_removal_midway_is_reported)
{
	bool done = false;
	struct answer all = { .visit = remove_first, .context = &done }, one = all;

	sim_add(FIRST, ASICMON_MAX_TILES);
	family_exchange(DUMP(METRIC, NULL, NO_TILE, NULL), &all);
	EXPECT_EQ(0, all.error);
	EXPECT_TRUE(all.interrupted);

	done = false;
	sim_add(FIRST, ASICMON_MAX_TILES);
	family_exchange(DUMP(METRIC, "sim100", NO_TILE, NULL), &one);
	EXPECT_EQ(-ENODEV, one.error);
}

TEST_HARNESS_MAIN
