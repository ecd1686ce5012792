// SPDX-License-Identifier: GPL-2.0-only
/* The handshake for gated devices, with the test in the gatekeeper's place. */
#include "lib/test.h"

#define PENDING		ASICMON_LEASE_PENDING
#define DRAINING	ASICMON_LEASE_DRAINING
#define ONE_GPU		.count = 1, .kind = "virtio-pci"

FIXTURE(gate) {
	int keeper;
};

FIXTURE_SETUP(gate)
{
	self->keeper = open_asicmon();
	ASSERT_NE(0, adopt("pci", GPU));
	ASSERT_EQ(0, set_gate(self->keeper, GPU, ASICMON_GATE_ON));
}

FIXTURE_TEARDOWN(gate)
{
	restore_defaults();
}

static uint64_t await(enum asicmon_lease_state state)
{
	require(EVENTUALLY(find_lease(state)), "waiting for a lease");
	return find_lease(state);
}

static pid_t admit(struct asicmon_lease_acquire *request)
{
	pid_t holder = start_holder(request);

	require(!answer_gate(await(PENDING), PENDING, 0), "opening the gate");
	await(ASICMON_LEASE_ACTIVE);
	return holder;
}

TEST_F(gate, is_off_until_it_is_switched_on)
{
	EXPECT_EQ(ASICMON_DEVICE_GATED, NUMBER(get_device(GPU), DEVICE_FLAGS));
	EXPECT_EQ(-EBUSY, set_gate(open_asicmon(), GPU, 0));
	EXPECT_EQ(-EINVAL, set_gate(self->keeper, "sim0", ASICMON_GATE_ON));
	pci_replug(GPU);
	ASSERT_NE(0, adopt("pci", GPU));
	EXPECT_EQ(ASICMON_LEVEL_ADVISORY, describe(ACQUIRE(ONE_GPU)).info.out_level);
}

TEST_F(gate, pending_active_draining_free)
{
	pid_t holder = start_holder(&REQUEST(.names = NAMES({ GPU, 0 }, { "sim0", 0 })));
	uint64_t id = await(PENDING), held_ns;

	EXPECT_EQ(ASICMON_LEVEL_GATED, look_up(0, id).info.out_level);
	EXPECT_EQ(0, look_up(0, id).info.out_held_ns);
	EXPECT_EQ(-ESTALE, answer_gate(id, DRAINING, 0));
	EXPECT_EQ(0, answer_gate(id, PENDING, 0));
	EXPECT_EQ(id, await(ASICMON_LEASE_ACTIVE));

	stop_holder(holder);
	held_ns = look_up(0, id).info.out_held_ns;
	EXPECT_EQ(id, find_lease(DRAINING));
	EXPECT_EQ(id << 8 | ASICMON_TILE_LEASED, tile_status(GPU, 0));
	EXPECT_STREQ("granted", OUTCOME(.names = NAMES({ "sim0", 0 })));
	ASSERT_EQ(0, acknowledge(read_ledger().out_last_sequence));

	/* Even a request that would not wait outlasts a short drain. */
	holder = start_holder(&REQUEST(ONE_GPU));
	await(ASICMON_LEASE_WAITING);
	EXPECT_EQ(0, answer_gate(id, DRAINING, 0));
	EXPECT_EQ(held_ns, look_up(ASICMON_GET_ENDED, 0).info.out_held_ns);
	EXPECT_EQ(0, answer_gate(await(PENDING), PENDING, ASICMON_REFUSAL_SHARED_CGROUP));
	EXPECT_EQ(EBUSY, finish(holder));
	EXPECT_EQ(ASICMON_TILE_FREE, tile_state(GPU, 0));
}

TEST_F(gate, leases_outlast_the_gatekeeper_and_new_ones_wait_for_it)
{
	pid_t holder = admit(&REQUEST(ONE_GPU)), waiter;
	uint64_t id = find_lease(ASICMON_LEASE_ACTIVE);

	close(self->keeper);
	EXPECT_TRUE(holds_lease(holder));
	stop_holder(holder);
	EXPECT_STREQ(REFUSED(EBUSY, NO_GATEKEEPER, 0), OUTCOME(ONE_GPU));
	waiter = start_waiter(&REQUEST(ONE_GPU));

	self->keeper = open_asicmon();
	ASSERT_EQ(0, set_gate(self->keeper, GPU, ASICMON_GATE_ON));
	EXPECT_EQ(0, answer_gate(id, DRAINING, 0));
	id = await(PENDING);
	close(self->keeper);
	EXPECT_EQ(EBUSY, finish(waiter));
	EXPECT_EQ(id, find_lease(DRAINING));
}

TEST_F(gate, a_caller_that_dies_while_pending_drains)
{
	pid_t holder = start_holder(&REQUEST(ONE_GPU));
	uint64_t id = await(PENDING), ended = read_ledger().out_last_sequence;

	stop_holder(holder);
	EXPECT_EQ(-ESTALE, answer_gate(id, PENDING, 0));
	EXPECT_EQ(0, set_gate(self->keeper, GPU, 0));
	EXPECT_EQ(ASICMON_TILE_FREE, tile_state(GPU, 0));
	EXPECT_EQ(ended, read_ledger().out_last_sequence);
}

TEST_F(gate, switching_it_off_makes_a_lease_advisory)
{
	pid_t holder = admit(&REQUEST(ONE_GPU));

	EXPECT_EQ(0, set_gate(self->keeper, GPU, 0));
	EXPECT_EQ(ASICMON_LEVEL_ADVISORY, look_up(ASICMON_GET_NEXT, 0).info.out_level);
	stop_holder(holder);
	EXPECT_EQ(ASICMON_TILE_FREE, tile_state(GPU, 0));
}

TEST_F(gate, an_occupied_device_is_passed_over)
{
	uint64_t id;
	pid_t holder;

	ASSERT_EQ(0, add_child(GPU, "part0"));
	ASSERT_EQ(0, add_child(GPU, "part1"));
	ASSERT_EQ(0, set_gate(self->keeper, "part0", ASICMON_GATE_ON));
	holder = start_holder(&REQUEST(.count = 1, .names = NAMES({ "part0", 0 }, { "part1", 0 })));
	id = await(PENDING);
	ASSERT_EQ(0, set_gate(self->keeper, "part0", ASICMON_GATE_ON | ASICMON_GATE_OCCUPIED));
	ASSERT_EQ(0, answer_gate(id, PENDING, ASICMON_REFUSAL_OCCUPIED));
	EXPECT_STREQ("part1", look_up(0, await(ASICMON_LEASE_ACTIVE)).tiles[0].id);
	EXPECT_STREQ(REFUSED(EBUSY, OCCUPIED, 0), OUTCOME(.names = NAMES({ "part0", 0 })));
	stop_holder(holder);
}

TEST_F(gate, maintenance_needs_no_gatekeeper)
{
	close(self->keeper);
	EXPECT_STREQ("granted",
		     OUTCOME(.names = NAMES({ GPU, WHOLE }), .flags = ASICMON_LEASE_MAINTENANCE));
	EXPECT_EQ(ASICMON_TILE_BLOCKED, tile_state(GPU, 0));
}

TEST_F(gate, unplug_ends_a_lease_in_any_state)
{
	pid_t holder = start_holder(&REQUEST(ONE_GPU));

	await(PENDING);
	pci_replug(GPU);
	EXPECT_EQ(EIO, finish(holder));

	ASSERT_NE(0, adopt("pci", GPU));
	ASSERT_EQ(0, set_gate(self->keeper, GPU, ASICMON_GATE_ON));
	stop_holder(admit(&REQUEST(ONE_GPU)));
	pci_replug(GPU);
	EXPECT_EQ(-ENOENT, look_up(ASICMON_GET_NEXT, 0).error);
}

TEST_HARNESS_MAIN
