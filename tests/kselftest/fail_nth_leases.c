// SPDX-License-Identifier: GPL-2.0-only
/* What fail_nth.c does, for leases, quotas, the gate and servicing. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/sweep.h"
#include "lib/test.h"

#define TILES 2
#define NOBODY 65534

FIXTURE(failing) {
	int fd;
	uint64_t handle;
	struct nl_sock *listener;
};

FIXTURE_SETUP(failing)
{
	if (!sweep_configure_kernel())
		SKIP(return, CANNOT_INJECT);
	sim_remove(SCRATCH_NUMBER);
	sim_add(SCRATCH_NUMBER, TILES);
	self->handle = get_handle(SCRATCH);
	self->fd = open_asicmon();
	self->listener = events_open();
}

static bool all_tiles_are_free(void)
{
	for (int tile = 0; tile < TILES; tile++)
		if (tile_state(SCRATCH, tile) != ASICMON_TILE_FREE)
			return false;
	return look_up(ASICMON_GET_NEXT, 0).error == -ENOENT;
}

FIXTURE_TEARDOWN(failing)
{
	closefrom(self->fd);
	EXPECT_TRUE(EVENTUALLY(all_tiles_are_free()));
	restore_defaults();
}

static int attempt(struct sweep *sweep, int fd, unsigned long command, void *argument)
{
	return WITH_FAILURE(sweep, or_errno(ioctl(fd, command, argument)));
}

/* For an ioctl that changes nothing, or whose effect ends with it. */
static void sweep_ioctl(int fd, unsigned long command, void *argument)
{
	for (struct sweep sweep = {}; sweep_next(&sweep);)
		attempt(&sweep, fd, command, argument);
}

static int lease_scratch(void)
{
	return acquire_tile(SCRATCH, WHOLE);
}

/* The quota is exactly enough, so a charge left behind would refuse the next attempt. */
TEST_F_TIMEOUT(failing, acquire, SWEEP_SECONDS)
{
	ASSERT_EQ(0, set_quota(ASICMON_QUOTA_USER, NOBODY, TILES));
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		struct asicmon_lease_acquire request =
			REQUEST(.flags = ASICMON_LEASE_FOR_USER, .uid = NOBODY, .count = TILES,
				.names = NAMES({ SCRATCH, WHOLE }));
		int lease = attempt(&sweep, self->fd, ASICMON_LEASE_ACQUIRE, &request);

		if (lease >= 0) {
			ASSERT_EQ(TILES, describe(lease).info.out_tile_count);
			close(lease);
		}
		ASSERT_TRUE(EVENTUALLY(all_tiles_are_free()));
	}
}

TEST_F_TIMEOUT(failing, open, SWEEP_SECONDS)
{
	struct asicmon_lease_ref ref = { .size = sizeof(ref), .id = id_of(lease_scratch()) };

	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		int again = attempt(&sweep, self->fd, ASICMON_LEASE_OPEN, &ref);

		if (again >= 0) {
			ASSERT_EQ(ref.id, id_of(again));
			close(again);
		}
		ASSERT_EQ(ref.id, find_lease(ASICMON_LEASE_ACTIVE));
	}
}

/* A lease that does end must leave its record, whatever failed. */
static void sweep_ending(struct __test_metadata *_metadata, int asicmon, unsigned long command)
{
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		uint64_t records = read_ledger().out_last_sequence;
		int lease = lease_scratch(), err;
		struct asicmon_lease_ref ref = { .size = sizeof(ref) };

		if (command == ASICMON_LEASE_REVOKE)
			ref.id = id_of(lease);
		err = attempt(&sweep, ref.id ? asicmon : lease, command, &ref);
		ASSERT_EQ(!!err, describe(lease).info.out_state == ASICMON_LEASE_ACTIVE);
		close(lease);
		ASSERT_TRUE(EVENTUALLY(read_ledger().out_last_sequence == records + 1));
	}
}

TEST_F_TIMEOUT(failing, release_and_revoke, SWEEP_SECONDS)
{
	sweep_ending(_metadata, self->fd, ASICMON_LEASE_RELEASE);
	sweep_ending(_metadata, self->fd, ASICMON_LEASE_REVOKE);
}

TEST_F_TIMEOUT(failing, map_window, SWEEP_SECONDS)
{
	int lease = lease_scratch();
	struct asicmon_lease_tile tile = describe(lease).tiles[0];

	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		void *window = sweep_mmap(&sweep, lease, tile.window_offset, tile.window_size,
					  PROT_READ | PROT_WRITE);

		if (window) {
			ASSERT_FALSE(touch_is_sigbus(window));
			munmap(window, tile.window_size);
		}
	}
}

TEST_F_TIMEOUT(failing, queries, SWEEP_SECONDS)
{
	struct asicmon_lease_tile tiles[TILES];
	struct asicmon_lease_get get = {
		.size = sizeof(get), .key = id_of(lease_scratch()), .tiles = (uintptr_t)tiles,
		.tile_room = TILES, .tile_size = sizeof(tiles[0]),
	};
	struct asicmon_ledger_get ledger = { .size = sizeof(ledger) };
	struct asicmon_quota quota = { .size = sizeof(quota), .kind = ASICMON_QUOTA_USER };

	sweep_ioctl(self->fd, ASICMON_LEASE_GET, &get);
	EXPECT_STREQ(SCRATCH, tiles[TILES - 1].id);
	sweep_ioctl(self->fd, ASICMON_LEDGER_GET, &ledger);
	sweep_ioctl(self->fd, ASICMON_QUOTA_GET, &quota);
	EXPECT_EQ(TILES, quota.out_tiles);
	sweep_request(ASICMON_CMD_LEASE_GET, NLM_F_DUMP, NULL, NO_TILE, NULL);
}

TEST_F(failing, ledger_ack)
{
	struct asicmon_ledger_ack ack = { .size = sizeof(ack) };

	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		int err;

		close(lease_scratch());
		ASSERT_TRUE(EVENTUALLY(all_tiles_are_free()));
		ack.sequence = read_ledger().out_last_sequence;
		err = attempt(&sweep, self->fd, ASICMON_LEDGER_ACK, &ack);
		ASSERT_EQ(!err, !read_ledger().out_ended);
	}
}

TEST_F(failing, quota_set)
{
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		struct asicmon_quota quota = {
			.size = sizeof(quota), .kind = ASICMON_QUOTA_USER, .id = 1000 + sweep.nth,
			.max_tiles = 1,
		};
		int err = attempt(&sweep, self->fd, ASICMON_QUOTA_SET, &quota);

		ASSERT_EQ(0, call(self->fd, ASICMON_QUOTA_GET, &quota));
		ASSERT_EQ(err ? ASICMON_NO_QUOTA : 1, quota.max_tiles);
	}
}

TEST_F_TIMEOUT(failing, gate, SWEEP_SECONDS)
{
	struct asicmon_gate_set gate = { sizeof(gate), ASICMON_GATE_ON, adopt("pci", GPU) };
	struct asicmon_gate_answer answer = { sizeof(answer), .state = ASICMON_LEASE_PENDING };

	sweep_ioctl(self->fd, ASICMON_GATE_SET, &gate);
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		pid_t holder = start_holder(&REQUEST(.names = NAMES({ GPU, WHOLE })));

		ASSERT_TRUE(EVENTUALLY(answer.id = find_lease(ASICMON_LEASE_PENDING)));
		if (attempt(&sweep, self->fd, ASICMON_GATE_ANSWER, &answer))
			ASSERT_EQ(0, call(self->fd, ASICMON_GATE_ANSWER, &answer));
		ASSERT_TRUE(EVENTUALLY(holds_lease(holder)));
		stop_holder(holder);
		ASSERT_TRUE(EVENTUALLY(!answer_gate(answer.id, ASICMON_LEASE_DRAINING, 0)));
	}
}

TEST_F(failing, verdict)
{
	struct asicmon_device_verdict verdict = {
		.size = sizeof(verdict), .handle = self->handle, .health = ASICMON_HEALTH_DEGRADED,
	};

	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		int err = attempt(&sweep, self->fd, ASICMON_DEVICE_VERDICT, &verdict);
		struct object device = get_device(SCRATCH);

		ASSERT_EQ(!err, NUMBER(device, HEALTH) == ASICMON_HEALTH_DEGRADED);
		ASSERT_EQ(0, judge(self->fd, SCRATCH, ASICMON_HEALTH_OK, 0, 0));
	}
}

/* Want of memory is no fault of the device, so the teardown must find its tiles free. */
TEST_F_TIMEOUT(failing, reset_and_test, SWEEP_SECONDS)
{
	struct asicmon_device_service service = { .size = sizeof(service), .handle = self->handle };

	sweep_ioctl(self->fd, ASICMON_DEVICE_RESET, &service);
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		if (!attempt(&sweep, self->fd, ASICMON_DEVICE_TEST, &service))
			ASSERT_EQ(0, service.out_failed);
	}
}

TEST_F_TIMEOUT(failing, children, SWEEP_SECONDS)
{
	struct asicmon_device_child child = { sizeof(child), 0, adopt("pci", GPU), "child" };

	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		int err = attempt(&sweep, self->fd, ASICMON_CHILD_ADD, &child);

		/* EFAULT may mean that only the reply was lost. */
		if (err != -EFAULT)
			ASSERT_EQ(!err, !!get_handle(child.id));
		call(self->fd, ASICMON_CHILD_REMOVE, &child);
	}
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		int err;

		ASSERT_EQ(0, add_child(GPU, child.id));
		err = attempt(&sweep, self->fd, ASICMON_CHILD_REMOVE, &child);
		ASSERT_EQ(!err, !get_handle(child.id));
	}
}

TEST_HARNESS_MAIN
