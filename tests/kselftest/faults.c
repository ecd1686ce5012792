// SPDX-License-Identifier: GPL-2.0-only
/* Faults, verdicts, resets and self-tests, and what each does to leases. */
#include <poll.h>

#include "lib/test.h"

#define ON_SCRATCH	.names = NAMES({ SCRATCH, WHOLE })
#define NEWS		(POLLIN | POLLPRI)

FIXTURE(health) {
	int agent;
};

FIXTURE_SETUP(health)
{
	sim_add(SCRATCH_NUMBER, 3);
	self->agent = open_asicmon();
}

FIXTURE_TEARDOWN(health)
{
	restore_defaults();
}

static struct asicmon_device_service self_test(const char *id, int tile)
{
	struct asicmon_device_service test = { sizeof(test), 0, get_handle(id), tile };

	errno = -call_once(ASICMON_DEVICE_TEST, &test);
	require(!errno, "ASICMON_DEVICE_TEST");
	return test;
}

TEST_F(health, a_hung_tile_leaves_its_lease_and_service_until_it_is_reset)
{
	int lease = ACQUIRE(.count = 2, ON_SCRATCH);
	uint32_t *hung = tile_memory(map_window(lease, 0));

	*hung = 0xdead;
	sim_inject(SCRATCH "/0 hang");
	EXPECT_EQ(NEWS, poll_events(lease, 10000));
	EXPECT_EQ(ASICMON_HELD_MEASURED | ASICMON_HELD_FAULTED | ASICMON_HELD_LOST,
		  describe(lease).tiles[0].flags);
	EXPECT_TRUE(touch_is_sigbus(hung));
	EXPECT_FALSE(touch_is_sigbus(map_window(lease, 1)));
	EXPECT_EQ(ASICMON_TILE_FAULTED, tile_status(SCRATCH, 0));
	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, 0, "hung") == 1));
	EXPECT_STREQ("sim9/2", PLACEMENT(.count = 1, ON_SCRATCH));
	EXPECT_STREQ(REFUSED(EBUSY, OUT_OF_SERVICE, 2), OUTCOME(ON_SCRATCH));

	EXPECT_EQ(0, reset(SCRATCH, 0, 0));
	EXPECT_EQ(0, *tile_memory(map_window(acquire_tile(SCRATCH, 0), 0)));
	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, 0, "hung") == 0));
	EXPECT_EQ(0, get_value(SCRATCH, 0, "failed"));
	EXPECT_EQ(1, get_value(SCRATCH, 0, "reported_faults"));
}

TEST_F(health, a_storm_is_counted_exactly_and_merged)
{
	struct nl_sock *events = events_open();
	int lease = acquire_tile(SCRATCH, 1), count = 0;
	int64_t start = now_ns();
	struct object event;

	sim_inject(SCRATCH "/1 error 100000");
	do {
		event = events_next(events);
		count++;
		ASSERT_EQ(ASICMON_CMD_FAULT_NTF, event.command);
	} while (NUMBER(event, REPORTED_FAULTS) < 100000);
	EXPECT_GE((now_ns() - start) / (100 * MS) + 2, count);
	EXPECT_EQ(100000, get_value(SCRATCH, 1, "reported_faults"));
	EXPECT_EQ(0, get_value(SCRATCH, NO_TILE, "reported_faults"));
	EXPECT_EQ(NEWS, poll_events(lease, 10000));
	EXPECT_EQ(ASICMON_LEASE_ACTIVE, describe(lease).info.out_state);
}

TEST_F(health, a_failed_device_overrides_the_verdict_until_it_is_reset)
{
	int lease = ACQUIRE(ON_SCRATCH);

	ASSERT_EQ(0, judge(self->agent, SCRATCH, ASICMON_HEALTH_OK, 0, 0));
	sim_inject(SCRATCH " fail");
	EXPECT_TRUE(EVENTUALLY(poll_events(lease, 0) & POLLHUP));
	EXPECT_EQ(ASICMON_END_FAULT, describe(lease).info.out_end);
	EXPECT_EQ(ASICMON_HEALTH_FAILED, NUMBER(get_device(SCRATCH), HEALTH));
	EXPECT_TRUE(NUMBER(get_device(SCRATCH), DEVICE_FLAGS) & ASICMON_DEVICE_FAILED);

	sim_inject(SCRATCH " stuck");
	EXPECT_EQ(-EIO, reset(SCRATCH, WHOLE, 0));
	EXPECT_STREQ(REFUSED(EBUSY, OUT_OF_SERVICE, 0), OUTCOME(.count = 1, ON_SCRATCH));
	sim_inject(SCRATCH " clear");
	EXPECT_EQ(0, reset(SCRATCH, WHOLE, 0));
	EXPECT_EQ(ASICMON_HEALTH_OK, NUMBER(get_device(SCRATCH), HEALTH));
	EXPECT_STREQ("granted", OUTCOME(ON_SCRATCH));
}

TEST_F(health, what_is_withdrawn_outlasts_the_agent)
{
	int lease = acquire_tile(SCRATCH, 0);

	EXPECT_EQ(-EINVAL, judge(self->agent, SCRATCH, ASICMON_HEALTH_OK, 0, 0x8));
	EXPECT_EQ(-EINVAL, judge(self->agent, SCRATCH, ASICMON_HEALTH_FAILED + 1, 0, 0));
	ASSERT_EQ(0, judge(self->agent, SCRATCH, ASICMON_HEALTH_FAILED, 0, 0x3));
	EXPECT_EQ(NEWS, poll_events(lease, 0));
	EXPECT_TRUE(describe(lease).tiles[0].flags & ASICMON_HELD_WITHDRAWN);
	EXPECT_FALSE(touch_is_sigbus(map_window(lease, 0)));
	EXPECT_STREQ("sim9/2", PLACEMENT(.count = 1, ON_SCRATCH));

	release(lease);
	close(self->agent);
	EXPECT_EQ(ASICMON_HEALTH_UNKNOWN, NUMBER(get_device(SCRATCH), HEALTH));
	EXPECT_EQ(ASICMON_TILE_WITHDRAWN, tile_state(SCRATCH, 0));
	EXPECT_STREQ("granted", OUTCOME(ON_SCRATCH, .flags = ASICMON_LEASE_MAINTENANCE));
	ASSERT_EQ(0, judge(open_asicmon(), SCRATCH, ASICMON_HEALTH_OK, 0, 0));
	EXPECT_STREQ("granted", OUTCOME(ON_SCRATCH));
}

TEST_F(health, a_new_device_can_be_held_for_the_verdict)
{
	pid_t waiter;

	sim_remove(SCRATCH_NUMBER);
	write_text(PARAMETERS "await_verdict", "1");
	sim_add(SCRATCH_NUMBER, 2);
	EXPECT_STREQ(REFUSED(EBUSY, UNVERIFIED, 0), OUTCOME(ON_SCRATCH));
	waiter = start_waiter(&REQUEST(.count = 1, ON_SCRATCH));
	ASSERT_EQ(0, judge(self->agent, SCRATCH, ASICMON_HEALTH_DEGRADED, 0, 0x1));
	EXPECT_EQ(ASICMON_TILE_WITHDRAWN, tile_state(SCRATCH, 0));
	EXPECT_EQ(ASICMON_TILE_LEASED, tile_state(SCRATCH, 1));
	stop_holder(waiter);
}

TEST_F(health, a_reset_spares_holders_unless_it_is_forced)
{
	int lease = acquire_tile(SCRATCH, 1);
	pid_t waiter = start_waiter(&REQUEST(ON_SCRATCH));

	EXPECT_EQ(-EBUSY, reset(SCRATCH, WHOLE, 0));
	EXPECT_EQ(0, reset(SCRATCH, 2, 0));
	EXPECT_EQ(0, poll_events(lease, 0));
	EXPECT_EQ(0, reset(SCRATCH, WHOLE, ASICMON_SERVICE_FORCE));
	EXPECT_EQ(ASICMON_END_REVOKED, describe(lease).info.out_end);
	EXPECT_TRUE(EVENTUALLY(holds_lease(waiter)));
	stop_holder(waiter);

	EXPECT_EQ(-EINVAL, reset(SCRATCH, 3, 0));
	EXPECT_EQ(-EOPNOTSUPP, reset(EDU0, WHOLE, 0));
	ASSERT_NE(0, adopt("pci", GPU));
	EXPECT_EQ(-EOPNOTSUPP, reset(GPU, WHOLE, 0));
}

TEST_F(health, a_self_test_finds_the_bad_tile)
{
	EXPECT_EQ(0, self_test(SCRATCH, WHOLE).out_failed);
	EXPECT_EQ(0, self_test(EDU0, WHOLE).out_failed);
	sim_inject(SCRATCH "/1 corrupt");
	EXPECT_EQ(ASICMON_TEST_COMPUTE | ASICMON_TEST_MEMORY, self_test(SCRATCH, WHOLE).out_failed);
	EXPECT_EQ(1, self_test(SCRATCH, WHOLE).out_tile);
	EXPECT_EQ(0, self_test(SCRATCH, 2).out_failed);
}

TEST_F(health, heat_and_leaks_show_only_once_injected)
{
	static const char *const wrong[] = {
		"sim9", "sim9 heat", "sim9 heat x", "sim9 hang", "sim9/0 leak 1", "sim9 leak -1",
		"sim9/-1 hang", "sim9/0 hang 1", "sim9 melt", "gpu fail", "sim9 error 1000001",
	};

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(-EINVAL, try_write(SIM_CONTROL "inject", wrong[i]));
	EXPECT_EQ(-ENODEV, try_write(SIM_CONTROL "inject", SCRATCH "/3 hang"));
	EXPECT_EQ(ASICMON_STATUS_UNSUPPORTED, get_status(SCRATCH, NO_TILE, "temperature"));
	EXPECT_EQ(0, get_value(SCRATCH, NO_TILE, "memory_used"));

	sim_inject(SCRATCH " heat 40");
	sim_inject(SCRATCH "/1 heat 101\n");
	sim_inject(SCRATCH " leak 10000");
	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, NO_TILE, "memory_used") > 2000));
	EXPECT_EQ(101, get_value(SCRATCH, NO_TILE, "temperature"));
	EXPECT_EQ(40, get_value(SCRATCH, 0, "temperature"));
	sim_inject(SCRATCH " clear");
	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, NO_TILE, "memory_used") == 0));
}

static bool logs_a_reset(const char *level)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	char line[1024] = {};
	bool found = false;

	lseek(log, 0, SEEK_END);
	write_text(PARAMETERS "log_level", level);
	reset(SCRATCH, 0, 0);
	while (read(log, line, sizeof(line) - 1) > 0)
		found |= !!strstr(line, "asicmon: reset of " SCRATCH);
	return found;
}

TEST_F(health, the_log_level_is_live)
{
	EXPECT_EQ(-EINVAL, try_write(PARAMETERS "log_level", "loud"));
	EXPECT_FALSE(logs_a_reset("warning\n"));
	EXPECT_STREQ("warning\n", read_text(PARAMETERS "log_level"));
	/* Earlier tests may have used up the rate limit. */
	EXPECT_TRUE(EVENTUALLY(logs_a_reset("info")));
}

TEST_HARNESS_MAIN
