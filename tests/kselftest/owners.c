// SPDX-License-Identifier: GPL-2.0-only
/* Who holds a lease, who may take one or see it, and how much each may have. */
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#include "lib/test.h"

#define ALICE	1001
#define BOB	1002
#define NOBODY	65534
#define FOR(user) .flags = ASICMON_LEASE_FOR_USER, .uid = (user)

/* The exit status of a child that runs @checks; the first CHECK() that fails ends it. */
#define IN_CHILD(checks) ({		\
	pid_t child__ = fork();		\
					\
	if (!child__) {			\
		checks;			\
		_exit(0);		\
	}				\
	finish(child__);		\
})
#define CHECK(condition) require(condition, #condition)

FIXTURE(owner) {
	int lease;
	uint64_t id;
};

FIXTURE_SETUP(owner)
{
	self->lease = ACQUIRE(.names = NAMES({ "sim0", 0 }), .job = "job 17");
	self->id = id_of(self->lease);
}

FIXTURE_TEARDOWN(owner)
{
	restore_defaults();
	enter_cgroup("");
}

static void become(uid_t uid)
{
	CHECK(!setgroups(0, NULL) && !setgid(uid) && !setuid(uid));
}

static bool is_active(uint64_t id)
{
	return look_up(0, id).info.out_state == ASICMON_LEASE_ACTIVE;
}

static struct answer ask_netlink(uint64_t id)
{
	struct nl_msg *request = family_request(ASICMON_CMD_LEASE_GET, id ? 0 : NLM_F_DUMP, NULL,
						NO_TILE, NULL);
	struct answer answer = {};

	if (id)
		nla_put_u64(request, ASICMON_A_LEASE_ID, id);
	family_exchange(request, &answer);
	return answer;
}

TEST_F(owner, everyone_sees_the_same_lease)
{
	struct object lease, tile;
	struct lease info;

	become_nobody();
	lease = ask_netlink(self->id).first;
	tile = family_ask(ASICMON_CMD_TILE_GET, 0, "sim0", 0, NULL).first;
	info = look_up(0, self->id);
	EXPECT_EQ(getpid(), NUMBER(lease, PID));
	EXPECT_EQ(getpid(), info.info.out_pid);
	EXPECT_TRUE(HAS(lease, UID) && HAS(lease, JOB) && HAS(lease, CGROUP));
	EXPECT_STREQ("job 17", info.info.out_job);
	EXPECT_STREQ("/", info.info.out_cgroup);
	EXPECT_EQ(ASICMON_LEVEL_REVOCABLE, NUMBER(lease, LEVEL));
	EXPECT_EQ(self->id, NUMBER(tile, LEASE_ID));
	EXPECT_EQ(ASICMON_TILE_LEASED, NUMBER(tile, TILE_STATE));
	EXPECT_EQ(self->id << 8 | ASICMON_TILE_LEASED, tile_status("sim0", 0));
	EXPECT_EQ(1, ask_netlink(0).count);

	close(self->lease);
	EXPECT_EQ(-ENOENT, ask_netlink(self->id).error);
	EXPECT_TRUE(EVENTUALLY(tile_status("sim0", 0) == ASICMON_TILE_FREE));
}

TEST_F(owner, a_dump_of_many_leases_is_whole)
{
	sim_add(SCRATCH_NUMBER, 300);
	for (int tile = 0; tile < 300; tile++)
		ASSERT_LE(0, acquire_tile(SCRATCH, tile));
	EXPECT_LT(1, ask_netlink(0).datagrams);
	EXPECT_EQ(301, ask_netlink(0).count);
	EXPECT_EQ(-EINVAL, family_ask(ASICMON_CMD_LEASE_GET, 0, NULL, NO_TILE, NULL).error);
	EXPECT_EQ(-EINVAL, family_ask(ASICMON_CMD_LEASE_GET, 0, "sim0", NO_TILE, NULL).error);
	sim_remove(SCRATCH_NUMBER);
}

TEST_F(owner, a_short_lease_id_is_refused)
{
	struct nl_msg *request = family_request(ASICMON_CMD_LEASE_GET, 0, NULL, NO_TILE, NULL);
	struct answer answer = {};

	nla_put_u32(request, ASICMON_A_LEASE_ID, self->id);
	family_exchange(request, &answer);
	EXPECT_EQ(-EINVAL, answer.error);
}

TEST_F(owner, fork_shares_it)
{
	pid_t child = fork();

	if (!child)
		pause();
	close(self->lease);
	EXPECT_TRUE(is_active(self->id));
	stop_holder(child);
	EXPECT_FALSE(is_active(self->id));
}

static pid_t exec_sleep(void)
{
	pid_t pid = SPAWN("sleep", "60");
	char maps[32];

	/* Descriptors are closed a little after the parent resumes. */
	snprintf(maps, sizeof(maps), "/proc/%d/maps", pid);
	CHECK(EVENTUALLY(strstr(read_text(maps), "/sleep")));
	return pid;
}

TEST_F(owner, exec_drops_it_unless_told_otherwise)
{
	int kept = acquire_tile("sim0", 1);
	uint64_t kept_id = id_of(kept);
	pid_t program;

	ASSERT_EQ(0, fcntl(kept, F_SETFD, 0));
	program = exec_sleep();
	close(self->lease);
	close(kept);
	EXPECT_TRUE(EVENTUALLY(!is_active(self->id)));
	EXPECT_TRUE(is_active(kept_id));
	stop_holder(program);
	EXPECT_FALSE(is_active(kept_id));
}

TEST_F(owner, a_passed_descriptor_is_the_authority)
{
	char byte = 0, control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8))) = {};
	struct iovec data = { &byte, 1 };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1, .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	int sockets[2], *fd = (int *)CMSG_DATA(header);

	*header = (struct cmsghdr) { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	*fd = self->lease;
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	ASSERT_EQ(1, sendmsg(sockets[0], &message, 0));
	close(self->lease);
	EXPECT_TRUE(is_active(self->id));

	EXPECT_EQ(0, IN_CHILD({
		become(BOB);
		CHECK(recvmsg(sockets[1], &message, 0) == 1);
		*tile_memory(map_window(*fd, 0)) = 1;
		CHECK(describe(*fd).info.out_uid == 0);
	}));
	EXPECT_FALSE(is_active(self->id));
}

static void look_from_a_container(uint64_t outside, int inherited)
{
	struct object seen = ask_netlink(outside).first;
	struct lease hidden = look_up(0, outside);
	uint64_t own = id_of(acquire_tile("sim1", 0));

	CHECK(NUMBER(seen, LEASE_FLAGS) == ASICMON_LEASE_HIDDEN);
	CHECK(!HAS(seen, PID) && !HAS(seen, UID) && !HAS(seen, JOB) && !HAS(seen, CGROUP));
	CHECK(!HAS(ask_netlink(0).first, UID));
	CHECK(!hidden.info.out_pid && !hidden.info.out_job[0] && !hidden.info.out_cgroup_id);
	CHECK(describe(inherited).info.out_job[0]);
	CHECK(NUMBER(ask_netlink(own).first, PID) == 1);
}

TEST_F(owner, a_pid_namespace_hides_those_outside)
{
	EXPECT_EQ(0, IN_CHILD({
		CHECK(!unshare(CLONE_NEWPID));
		become(BOB);
		CHECK(!IN_CHILD(look_from_a_container(self->id, self->lease)));
	}));
}

TEST_F(owner, a_user_namespace_gives_no_rights_and_no_new_quota)
{
	ASSERT_EQ(0, set_quota(ASICMON_QUOTA_USER, BOB, 1));
	EXPECT_EQ(0, IN_CHILD({
		become(BOB);
		CHECK(!unshare(CLONE_NEWUSER));
		CHECK(look_up(0, self->id).info.out_uid == NOBODY);
		CHECK(call_on_lease(ASICMON_LEASE_REVOKE, self->id) == -EPERM);
		CHECK(call_on_lease(ASICMON_LEASE_OPEN, self->id) == -EPERM);
		CHECK(ACQUIRE(.count = 1, FOR(ALICE)) == -EPERM);
		CHECK(ACQUIRE(.count = 1) >= 0);
		CHECK(ACQUIRE(.count = 1) == -EDQUOT);
	}));
}

/* Root writes the map here, as newuidmap would. */
TEST_F(owner, subordinate_uids_are_charged_to_their_user)
{
	char path[64];
	int status;
	pid_t child = fork();

	if (!child) {
		become(BOB);
		CHECK(!unshare(CLONE_NEWUSER) && !raise(SIGSTOP) && !setuid(5));
		_exit(-ACQUIRE(.count = 2));
	}
	ASSERT_EQ(child, waitpid(child, &status, WUNTRACED));
	snprintf(path, sizeof(path), "/proc/%d/uid_map", child);
	write_text(path, "0 100000 65536");
	ASSERT_EQ(0, set_quota(ASICMON_QUOTA_USER, BOB, 1));
	kill(child, SIGCONT);
	EXPECT_EQ(EDQUOT, finish(child));
}

static void listen_in_a_new_network(uint64_t outside)
{
	struct nl_sock *changes;
	struct object event;

	CHECK(!unshare(CLONE_NEWNET));
	CHECK(NUMBER(ask_netlink(outside).first, LEASE_ID) == outside);
	changes = group_open(ASICMON_MCGRP_LEASES);
	close(ACQUIRE(.count = 1, .job = "private"));
	for (int i = 0; i < 3; i++) {
		static const int states[] = {
			ASICMON_LEASE_PENDING, ASICMON_LEASE_ACTIVE, ASICMON_LEASE_ENDED,
		};

		event = events_next(changes);
		CHECK(event.command == ASICMON_CMD_LEASE_CHANGE_NTF);
		CHECK(NUMBER(event, LEASE_STATE) == states[i]);
		CHECK(!HAS(event, UID) && !HAS(event, PID) && !HAS(event, JOB));
	}
}

TEST_F(owner, a_network_namespace_hears_of_leases_but_not_of_owners)
{
	EXPECT_EQ(0, IN_CHILD(listen_in_a_new_network(self->id)));
}

TEST_F(owner, an_administrator_names_the_owner_who_can_open_it)
{
	uint64_t job = make_cgroup("job"), id;
	int lease = ACQUIRE(.count = 1, .kind = "sim", FOR(ALICE), .cgroup_id = job);

	id = id_of(lease);
	make_cgroup("job/step");
	EXPECT_EQ(ALICE, describe(lease).info.out_uid);
	EXPECT_STREQ("/job", describe(lease).info.out_cgroup);
	EXPECT_EQ(-ESRCH, ACQUIRE(.count = 1, .cgroup_id = 1ULL << 30));
	EXPECT_EQ(0, IN_CHILD({
		become(ALICE);
		CHECK(call_on_lease(ASICMON_LEASE_OPEN, id) == -EPERM);
		CHECK(ACQUIRE(.count = 1, .cgroup_id = job) == -EPERM);
	}));

	enter_cgroup("job/step");
	EXPECT_EQ(0, IN_CHILD({
		become(BOB);
		CHECK(call_on_lease(ASICMON_LEASE_OPEN, id) == -EPERM);
	}));
	EXPECT_EQ(0, IN_CHILD({
		become(ALICE);
		*tile_memory(map_window(call_on_lease(ASICMON_LEASE_OPEN, id), 0)) = 42;
	}));
	EXPECT_EQ(42, *tile_memory(map_window(lease, 0)));
	EXPECT_EQ(0, release(call_on_lease(ASICMON_LEASE_OPEN, id)));
	EXPECT_EQ(POLLHUP, poll_events(lease, 0));
	EXPECT_EQ(-ENOENT, call_on_lease(ASICMON_LEASE_OPEN, id));
}

TEST_F(owner, only_the_group_may_lease)
{
	EXPECT_EQ(-EINVAL, try_write(PARAMETERS "lease_group", "4294967295"));
	write_text(PARAMETERS "lease_group", "1001");
	EXPECT_EQ(ALICE, read_ledger().out_group);
	EXPECT_STREQ("granted", OUTCOME(.count = 1));
	EXPECT_EQ(0, IN_CHILD({
		become(ALICE);
		CHECK(ACQUIRE(.count = 1) >= 0);
	}));
	become_nobody();
	EXPECT_STREQ(REFUSED(EACCES, GROUP, 0), OUTCOME(.count = 1));
}

TEST_F(owner, user_quotas)
{
	struct asicmon_quota quota = { sizeof(quota), 0, ASICMON_QUOTA_USER, .id = BOB };
	pid_t waiter;
	int held;

	ASSERT_EQ(0, set_quota(ASICMON_QUOTA_DEFAULT, 0, 3));
	ASSERT_EQ(0, set_quota(ASICMON_QUOTA_USER, ALICE, 5));
	EXPECT_STREQ("granted", OUTCOME(.count = 5, FOR(ALICE)));
	held = ACQUIRE(.count = 2, FOR(BOB));
	EXPECT_STREQ(REFUSED(EDQUOT, USER_QUOTA, 1), OUTCOME(.count = 2, FOR(BOB)));
	EXPECT_EQ(-EDQUOT, ACQUIRE(.count = 4, FOR(BOB), .timeout_ms = ASICMON_WAIT_FOREVER));
	EXPECT_EQ(-EDQUOT, ACQUIRE(.count = 1, .kind = "sim", .flags = ASICMON_LEASE_DEVICES));
	EXPECT_EQ(-EDQUOT, ACQUIRE(.count = 2, .kind = "sim", .flags = ASICMON_LEASE_DEVICES,
				   .timeout_ms = ASICMON_WAIT_FOREVER));
	ASSERT_EQ(0, call_once(ASICMON_QUOTA_GET, &quota));
	EXPECT_EQ(3, quota.max_tiles);
	EXPECT_EQ(2, quota.out_tiles);

	/* One who waits for a quota is in nobody's way. */
	waiter = start_waiter(&REQUEST(.count = 2, FOR(BOB)));
	EXPECT_STREQ("granted", OUTCOME(.count = 5, FOR(ALICE)));
	close(held);
	EXPECT_TRUE(EVENTUALLY(holds_lease(waiter)));
	stop_holder(waiter);
}

TEST_F(owner, cgroup_quotas_cover_the_subtree)
{
	struct asicmon_quota quota = { sizeof(quota), ASICMON_GET_NEXT };
	uint64_t team = make_cgroup("team");
	int held;

	make_cgroup("team/a");
	make_cgroup("team/b");
	enter_cgroup("team/a");
	held = ACQUIRE(.count = 2);
	ASSERT_EQ(0, set_quota(ASICMON_QUOTA_CGROUP, team, 3));
	enter_cgroup("team/b");
	ASSERT_EQ(0, rmdir("/sys/fs/cgroup/team/a"));
	EXPECT_STREQ(REFUSED(EDQUOT, CGROUP_QUOTA, 1), OUTCOME(.count = 2, FOR(BOB)));

	ASSERT_EQ(0, call_once(ASICMON_QUOTA_GET, &quota));
	EXPECT_EQ(team, quota.id);
	EXPECT_EQ(2, quota.out_tiles);
	EXPECT_EQ(-ENOENT, call_once(ASICMON_QUOTA_GET, &quota));
	close(held);
	EXPECT_STREQ("granted", OUTCOME(.count = 3));
	enter_cgroup("");
	EXPECT_STREQ("granted", OUTCOME(.count = 4));
}

TEST_HARNESS_MAIN
