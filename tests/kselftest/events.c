// SPDX-License-Identifier: GPL-2.0-only
/* Events are numbered without gaps, and a listener can tell when it missed some. */
#include <sched.h>

#include "lib/test.h"

FIXTURE(events) {
	struct nl_sock *socket;
	struct object last;
};

FIXTURE_SETUP(events)
{
	self->socket = events_open();
	self->last = get_device("sim0");
}

FIXTURE_TEARDOWN(events)
{
	sim_remove(SCRATCH_NUMBER);
	if (get_handle(GPU))
		pci_replug(GPU);
}

static void expect_next(struct __test_metadata *_metadata, FIXTURE_DATA(events) * self,
			int command, const char *id, uint64_t handle)
{
	struct object event = events_next(self->socket);

	EXPECT_EQ(command, event.command);
	EXPECT_STREQ(id, event.id);
	EXPECT_EQ(handle, NUMBER(event, HANDLE));
	EXPECT_NE(0, NUMBER(event, EPOCH));
	EXPECT_EQ(NUMBER(self->last, EPOCH), NUMBER(event, EPOCH));
	EXPECT_EQ(NUMBER(self->last, EVENT_NUMBER) + 1, NUMBER(event, EVENT_NUMBER));
	self->last = event;
}

TEST_F(events, follow_a_device_through_its_life)
{
	struct asicmon_device_identify identify = { sizeof(identify), 0, adopt("pci", GPU), "A-1" };
	uint64_t handle = identify.handle;
	int fd = open_asicmon();

	expect_next(_metadata, self, ASICMON_CMD_DEVICE_ADD_NTF, GPU, handle);

	/* Asking again for what is already so is no event. */
	EXPECT_EQ(handle, adopt("pci", GPU));
	ASSERT_EQ(0, call(fd, ASICMON_DEVICE_IDENTIFY, &identify));
	ASSERT_EQ(0, call(fd, ASICMON_DEVICE_IDENTIFY, &identify));
	expect_next(_metadata, self, ASICMON_CMD_DEVICE_CHANGE_NTF, GPU, handle);
	EXPECT_STREQ("A-1", self->last.uuid);

	ASSERT_EQ(0, create_section(fd, handle, NULL, 0, 0));
	expect_next(_metadata, self, ASICMON_CMD_DEVICE_CHANGE_NTF, GPU, handle);
	EXPECT_EQ(1, NUMBER(self->last, AGENT_GENERATION));

	pci_replug(GPU);
	expect_next(_metadata, self, ASICMON_CMD_DEVICE_CHANGE_NTF, GPU, handle);
	EXPECT_FALSE(HAS(self->last, DRIVER));
	expect_next(_metadata, self, ASICMON_CMD_DEVICE_DEL_NTF, GPU, handle);
	EXPECT_LT(handle, adopt("pci", GPU));
}

TEST_F(events, reach_other_network_namespaces)
{
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	self->socket = events_open();
	sim_add(SCRATCH_NUMBER, 3);
	expect_next(_metadata, self, ASICMON_CMD_DEVICE_ADD_NTF, SCRATCH, get_handle(SCRATCH));
	EXPECT_EQ(3, NUMBER(self->last, TILE_COUNT));
}

TEST_F(events, an_overflow_leaves_a_gap)
{
	int64_t first = NUMBER(self->last, EVENT_NUMBER), received = 0;
	struct object event;

	nl_socket_set_buffer_size(self->socket, 4096, 0);
	for (int i = 0; i < 20; i++) {
		sim_add(SCRATCH_NUMBER, 1);
		sim_remove(SCRATCH_NUMBER);
	}
	EXPECT_EQ(-ENOBUFS, events_poll(self->socket, 0, &event));
	while (events_poll(self->socket, 0, &event) == 1)
		received++;
	EXPECT_GT(40, received);

	sim_add(SCRATCH_NUMBER, 1);
	event = events_next(self->socket);
	EXPECT_EQ(first + 41, NUMBER(event, EVENT_NUMBER));
}

TEST_HARNESS_MAIN
