// SPDX-License-Identifier: GPL-2.0-only
/* What a lease is charged, and the records that it leaves. */
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "lib/test.h"

#define FLOOD_SECONDS 600

FIXTURE(ledger) {
	int fd;
	struct asicmon_ledger_get before;
};

FIXTURE_SETUP(ledger)
{
	restore_defaults();
	self->fd = open_asicmon();
	self->before.size = sizeof(self->before);
	ASSERT_EQ(0, call(self->fd, ASICMON_LEDGER_GET, &self->before));
}

FIXTURE_TEARDOWN(ledger)
{
	restore_defaults();
}

TEST_F(ledger, a_lease_is_charged_its_own_time_and_errors)
{
	static const struct asicmon_job work = {
		.opcode = ASICMON_JOB_COPY, .repeat = 500, .count = 65536, .out = 65536,
	};
	int64_t times[4], job_ns;
	struct asicmon_job job;
	struct lease record;
	int lease;

	sim_add(SCRATCH_NUMBER, 3);
	sim_inject(SCRATCH "/0 error 100");
	times[0] = now_ns();
	lease = ACQUIRE(.names = NAMES({ SCRATCH, 0 }, { SCRATCH, 1 }), .job = "paid");
	times[1] = now_ns();
	job = run_in_window(map_window(lease, 1), &work);
	job_ns = (int64_t)(job.out_end_ns - job.out_start_ns);
	sim_inject(SCRATCH "/0 error 3");
	sim_inject(SCRATCH "/2 error 100");
	sim_inject(SCRATCH " error 10");
	times[2] = now_ns();
	ASSERT_EQ(0, release(lease));
	times[3] = now_ns();
	sim_inject(SCRATCH "/0 error 100");

	record = look_up(ASICMON_GET_ENDED, 0);
	EXPECT_EQ(self->before.out_last_sequence + 1, record.info.out_sequence);
	EXPECT_STREQ("paid", record.info.out_job);
	EXPECT_LE(times[2] - times[1], record.info.out_duration_ns);
	EXPECT_GE(times[3] - times[0], record.info.out_duration_ns);
	EXPECT_EQ(2 * record.info.out_duration_ns, record.info.out_held_ns);
	EXPECT_EQ(0, record.tiles[0].busy_ns);
	EXPECT_LE(job_ns, record.tiles[1].busy_ns);
	EXPECT_GT(times[2] - times[1], record.info.out_busy_ns);
	EXPECT_EQ(13, record.info.out_errors);
	EXPECT_EQ(10, record.tiles[1].errors);
	EXPECT_EQ(record.info.out_held_ns, describe(lease).info.out_held_ns);
}

TEST_F(ledger, records_stay_until_they_are_acknowledged)
{
	uint64_t first = self->before.out_last_sequence + 1;

	EXPECT_EQ(-ENOSPC, ACQUIRE(.count = 100));
	EXPECT_EQ(0, poll_events(self->fd, 0));
	for (int count = 1; count <= 3; count++)
		close(ACQUIRE(.count = count));
	EXPECT_EQ(POLLIN, poll_events(self->fd, 0));
	ASSERT_EQ(0, call(self->fd, ASICMON_LEDGER_GET, &self->before));
	EXPECT_EQ(0, poll_events(self->fd, 0));
	EXPECT_EQ(3, self->before.out_ended);

	EXPECT_EQ(2, look_up(ASICMON_GET_ENDED, first).info.out_tile_count);
	EXPECT_EQ(-EINVAL, acknowledge(first + 3));
	EXPECT_EQ(0, acknowledge(first + 1));
	EXPECT_EQ(0, acknowledge(first));
	EXPECT_EQ(3, look_up(ASICMON_GET_ENDED, 0).info.out_tile_count);
	EXPECT_EQ(-ENOENT, look_up(ASICMON_GET_ENDED, first + 2).error);
	EXPECT_EQ(-ENOENT, look_up(ASICMON_GET_ENDED, UINT64_MAX).error);
	become_nobody();
	EXPECT_EQ(-EPERM, look_up(ASICMON_GET_ENDED, 0).error);
}

/* An unmodified device needs no scrubbing, which keeps these quick. */
TEST_F_TIMEOUT(ledger, past_the_bound_the_oldest_are_lost_and_counted, FLOOD_SECONDS)
{
	struct asicmon_lease_acquire request = REQUEST(.count = 1, .kind = "virtio-pci");

	ASSERT_NE(0, adopt("pci", GPU));
	for (int i = 0; i < ASICMON_MAX_ENDED_LEASES + 5; i++)
		ASSERT_EQ(0, close(ioctl(self->fd, ASICMON_LEASE_ACQUIRE, &request)));
	EXPECT_EQ(ASICMON_MAX_ENDED_LEASES, read_ledger().out_ended);
	EXPECT_EQ(self->before.out_lost + 5, read_ledger().out_lost);
	EXPECT_EQ(self->before.out_last_sequence + 6,
		  look_up(ASICMON_GET_ENDED, 0).info.out_sequence);
}

TEST_F_TIMEOUT(ledger, a_user_cannot_pile_up_leases, FLOOD_SECONDS)
{
	const struct rlimit files = { 2 * ASICMON_MAX_USER_LEASES, 2 * ASICMON_MAX_USER_LEASES };
	struct asicmon_lease_acquire request = REQUEST(.count = 1, .kind = "virtio-pci");
	int lease = -1;

	ASSERT_NE(0, adopt("pci", GPU));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	become_nobody();
	for (int i = 0; i < ASICMON_MAX_USER_LEASES; i++) {
		lease = ioctl(self->fd, ASICMON_LEASE_ACQUIRE, &request);
		ASSERT_EQ(0, release(lease));
	}
	EXPECT_STREQ(REFUSED(EDQUOT, TOO_MANY_LEASES, 0), outcome(&request));
	close(lease);
	EXPECT_STREQ("granted", outcome(&request));
}

TEST_HARNESS_MAIN
