// SPDX-License-Identifier: GPL-2.0-only
/* Which tiles a request gets, why it gets none, and the order of those that wait. */
#include <sys/time.h>

#include "lib/test.h"

#define DEVICES ASICMON_LEASE_DEVICES

FIXTURE(place) {
	int fd;
};

FIXTURE_SETUP(place)
{
	self->fd = open_asicmon();
}

FIXTURE_TEARDOWN(place)
{
	restore_defaults();
}

/* An earlier test may have replugged a device, which changes the order of handles. */
static int tiles_on(const char *placed, const char *id)
{
	int count = 0;

	for (; (placed = strstr(placed, id)); placed++)
		count++;
	return count;
}

TEST_F(place, the_fullest_device_that_fits_comes_first)
{
	sim_add(SCRATCH_NUMBER, 6);
	ASSERT_LE(0, acquire_tile("sim1", 1));
	EXPECT_STREQ("sim1/0 sim1/2", PLACEMENT(.count = 2));
	EXPECT_STREQ("sim0/0 sim0/1 sim0/2 sim0/3", PLACEMENT(.count = 4));
	EXPECT_EQ(5, tiles_on(PLACEMENT(.count = 5), SCRATCH));
	EXPECT_STREQ("sim0/0 sim9/0 sim9/1 sim9/2 sim9/3 sim9/4 sim9/5", PLACEMENT(.count = 7));
}

TEST_F(place, then_one_switch_then_one_kind)
{
	const char *placed = PLACEMENT(.count = 2, .flags = DEVICES);

	EXPECT_EQ(1, tiles_on(placed, EDU0));
	EXPECT_EQ(1, tiles_on(placed, EDU1));
	EXPECT_EQ(8, tiles_on(PLACEMENT(.count = 8), "sim"));
	EXPECT_STREQ("granted", OUTCOME(.count = 10));
	ASSERT_LE(0, acquire_tile(EDU0, 0));
	EXPECT_EQ(8, tiles_on(PLACEMENT(.count = 2, .flags = DEVICES), "sim"));
}

TEST_F(place, by_kind_level_and_name)
{
	ASSERT_NE(0, adopt("pci", GPU));
	EXPECT_EQ(2, tiles_on(PLACEMENT(.count = 2, .kind = "edu"), "0000:"));
	EXPECT_EQ(1, tiles_on(PLACEMENT(.count = 1, .kind = "asicmon_sim"), "sim"));
	EXPECT_STREQ(GPU "/0", PLACEMENT(.count = 1, .kind = "virtio-pci"));
	EXPECT_STREQ(REFUSED(ENOSPC, TOO_FEW, 2), OUTCOME(.count = 3, .kind = "edu"));
	EXPECT_STREQ(REFUSED(ENOSPC, TOO_FEW, 10),
		     OUTCOME(.count = 11, .min_level = ASICMON_LEVEL_GATED));
	write_text(GPU_DRIVER "unbind", GPU);
	EXPECT_STREQ(REFUSED(ENOSPC, TOO_FEW, 0), OUTCOME(.count = 1, .kind = "virtio-pci"));

	EXPECT_STREQ("sim1/1 sim1/3",
		     PLACEMENT(.names = NAMES({ "sim1", 3 }, { "sim1", 1 }, { "sim1", 3 })));
	EXPECT_STREQ("sim1/0 sim1/1",
		     PLACEMENT(.count = 2, .names = NAMES({ "sim0", 2 }, { "sim1", WHOLE })));
	EXPECT_STREQ(REFUSED(ENODEV, UNKNOWN_NAME, 1),
		     OUTCOME(.names = NAMES({ "sim0", 0 }, { "sim0", 4 })));
	EXPECT_STREQ(REFUSED(ENODEV, UNKNOWN_NAME, 0), OUTCOME(.names = NAMES({ "nope", WHOLE })));
}

TEST_F(place, by_free_memory)
{
	static const struct asicmon_metric_desc descs[] = {
		{ "memory_used", "bytes", .max_age_ms = 60000, .exponent = 6 },
		{ "memory_total", "bytes", .max_age_ms = 60000, .exponent = 9 },
	};
	struct asicmon_record records[] = { fresh_record(7500), fresh_record(8) };
	uint64_t handle = adopt("pci", GPU);
	pid_t waiter;

	EXPECT_STREQ(REFUSED(EBUSY, MEMORY, 0), OUTCOME(.count = 1, .min_free_memory = 500000000));
	ASSERT_EQ(0, create_section(self->fd, handle, descs, 2, 0));
	ASSERT_EQ(0, publish(self->fd, handle, records, 2));
	EXPECT_STREQ(GPU "/0", PLACEMENT(.count = 1, .min_free_memory = 500000000));

	waiter = start_waiter(&REQUEST(.count = 1, .min_free_memory = 500000001));
	records[0] = fresh_record(0);
	ASSERT_EQ(0, publish(self->fd, handle, records, 2));
	EXPECT_TRUE(EVENTUALLY(holds_lease(waiter)));
	stop_holder(waiter);

	/* A figure that nobody keeps up is not trusted. */
	close(self->fd);
	EXPECT_STREQ(REFUSED(EBUSY, MEMORY, 0), OUTCOME(.count = 1, .min_free_memory = 500000000));
}

TEST_F(place, all_or_nothing)
{
	ASSERT_LE(0, acquire_tile("sim0", 2));
	EXPECT_STREQ(REFUSED(EBUSY, HELD, 7), OUTCOME(.count = 8, .kind = "sim"));
	EXPECT_STREQ(REFUSED(EBUSY, HELD, 1), OUTCOME(.count = 2, .kind = "sim", .flags = DEVICES));
	EXPECT_STREQ(REFUSED(EBUSY, HELD, 3), OUTCOME(.names = NAMES({ "sim0", WHOLE })));
	EXPECT_EQ(3, NUMBER(get_device("sim0"), FREE_TILES));
	EXPECT_EQ(4, NUMBER(get_device("sim1"), FREE_TILES));
}

TEST_F(place, parent_and_child_exclude_each_other)
{
	int lease;

	ASSERT_NE(0, adopt("pci", GPU));
	ASSERT_EQ(0, add_child(GPU, "mig0"));
	ASSERT_EQ(0, add_child(GPU, "mig1"));
	EXPECT_EQ(-EEXIST, add_child("sim0", "mig0"));
	EXPECT_EQ(-EINVAL, add_child("mig0", "deeper"));
	EXPECT_STREQ("mig0/0 mig1/0", PLACEMENT(.count = 2, .kind = "virtio-pci"));
	EXPECT_STREQ(REFUSED(ENOSPC, TOO_FEW, 2), OUTCOME(.count = 3, .kind = "virtio-pci"));
	EXPECT_STREQ(REFUSED(ENOSPC, TOO_FEW, 1),
		     OUTCOME(.names = NAMES({ GPU, 0 }, { "mig0", 0 })));

	lease = acquire_tile(GPU, 0);
	EXPECT_EQ(-EBUSY, acquire_tile("mig1", 0));
	EXPECT_EQ(ASICMON_TILE_BLOCKED, tile_state("mig1", 0));
	close(lease);
	lease = acquire_tile("mig0", 0);
	EXPECT_EQ(-EBUSY, acquire_tile(GPU, 0));
	EXPECT_STREQ("mig1/0", PLACEMENT(.count = 1, .kind = "virtio-pci"));

	ASSERT_EQ(0, judge(self->fd, GPU, ASICMON_HEALTH_OK, ASICMON_VERDICT_WITHDRAWN, 0));
	EXPECT_EQ(ASICMON_TILE_WITHDRAWN, tile_state("mig1", 0));
	EXPECT_EQ(ASICMON_HELD_WITHDRAWN, describe(lease).tiles[0].flags);
	pci_replug(GPU);
	EXPECT_EQ(0, get_handle("mig1"));
	EXPECT_EQ(ASICMON_END_REMOVED, describe(lease).info.out_end);
}

TEST_F(place, a_large_request_does_not_starve)
{
	int first = acquire_tile("sim0", 0), second = acquire_tile("sim1", 0);
	pid_t large = start_waiter(&REQUEST(.count = 8, .kind = "sim"));
	pid_t small = start_waiter(&REQUEST(.count = 1, .kind = "sim"));
	pid_t last = start_waiter(&REQUEST(.count = 8, .kind = "sim"));

	EXPECT_STREQ(REFUSED(EBUSY, QUEUED, 0), OUTCOME(.count = 1, .kind = "sim"));
	EXPECT_EQ(1, tiles_on(PLACEMENT(.count = 1), "0000:"));
	close(first);
	EXPECT_EQ(3, count_leases(ASICMON_LEASE_WAITING));
	close(second);
	EXPECT_TRUE(EVENTUALLY(holds_lease(large)));
	stop_holder(large);
	EXPECT_TRUE(EVENTUALLY(holds_lease(small)));
	EXPECT_FALSE(holds_lease(last));
	stop_holder(small);
	EXPECT_TRUE(EVENTUALLY(holds_lease(last)));
	stop_holder(last);
}

TEST_F(place, a_waiter_that_leaves_lets_others_by)
{
	pid_t large, small;

	ASSERT_LE(0, acquire_tile("sim0", 0));
	large = start_waiter(&REQUEST(.count = 8, .kind = "sim"));
	small = start_waiter(&REQUEST(.count = 1, .kind = "sim"));
	ASSERT_EQ(0, call_on_lease(ASICMON_LEASE_REVOKE, find_lease(ASICMON_LEASE_WAITING)));
	EXPECT_EQ(ECANCELED, finish(large));
	EXPECT_TRUE(EVENTUALLY(holds_lease(small)));
	stop_holder(small);

	stop_holder(start_waiter(&REQUEST(.count = 8, .kind = "sim")));
	EXPECT_STREQ("granted", OUTCOME(.count = 7, .kind = "sim"));
}

TEST_F(place, a_wait_for_a_repair_holds_nobody_up)
{
	pid_t waiter;

	sim_add(SCRATCH_NUMBER, 2);
	ASSERT_EQ(0, judge(self->fd, SCRATCH, ASICMON_HEALTH_DEGRADED, 0, 0x1));
	waiter = start_waiter(&REQUEST(.count = 10, .kind = "sim"));
	EXPECT_STREQ("granted", OUTCOME(.count = 9, .kind = "sim"));
	sim_remove(SCRATCH_NUMBER);
	EXPECT_EQ(ENOSPC, finish(waiter));
}

static void do_nothing(int signal)
{
}

TEST_F(place, a_wait_ends_at_its_timeout_or_on_a_signal)
{
	struct asicmon_lease_acquire request = REQUEST(.count = 10, .timeout_ms = 100);
	const struct itimerval often = { { .tv_usec = 100000 }, { .tv_usec = 100000 } }, never = {};
	int64_t start;

	ASSERT_LE(0, acquire_tile("sim0", 0));
	start = now_ns();
	EXPECT_STREQ(REFUSED(ETIMEDOUT, HELD, 9), outcome(&request));
	EXPECT_LE(90 * MS, now_ns() - start);

	signal(SIGALRM, do_nothing);
	setitimer(ITIMER_REAL, &often, NULL);
	request.timeout_ms = 60000;
	EXPECT_EQ(-EINTR, acquire(&request));
	setitimer(ITIMER_REAL, &never, NULL);
	EXPECT_GE(60000, request.timeout_ms);
	EXPECT_LT(30000, request.timeout_ms);
	EXPECT_EQ(0, count_leases(ASICMON_LEASE_WAITING));
}

TEST_HARNESS_MAIN
