// SPDX-License-Identifier: GPL-2.0-only
/* Each ioctl about leases or health answers short, long, unknown and unprivileged input. */
#include <linux/capability.h>
#include <sys/ioctl.h>

#include "lib/ioctl_cases.h"
#include "lib/test.h"

FIXTURE(input) {
	struct ioctl_scene scene;
};

FIXTURE_SETUP(input)
{
	scene_prepare(&self->scene);
}

FIXTURE_TEARDOWN(input)
{
	restore_defaults();
}

/* Makes the call with a correct argument but for its size, its flags and one later byte. */
static int attempt(struct ioctl_scene *scene, const struct ioctl_case *which, uint32_t size,
		   uint32_t flags, char tail)
{
	union ioctl_argument args;
	int fd = case_prepare(which, scene, &args), result;

	args.size = size;
	args.flags |= flags;
	args.bytes[which->size + 7] = tail;
	result = call(fd, which->command, &args);
	case_finish(which, scene, result);
	return result < 0 ? result : 0;
}

#define EXPECT_RESULT(expected, ...) do {					\
	long result = attempt(&self->scene, which, __VA_ARGS__);		\
										\
	EXPECT_EQ(expected, result)						\
		TH_LOG("%s", which->name);					\
} while (0)

TEST_F_TIMEOUT(input, sizes_and_flags, 120)
{
	for (const struct ioctl_case *which = ioctl_cases; which->name; which++) {
		EXPECT_RESULT(0, which->size, 0, 0);
		EXPECT_RESULT(-EINVAL, 0, 0, 0);
		EXPECT_RESULT(-EINVAL, which->size - 1, 0, 0);
		EXPECT_RESULT(0, which->size + 8, 0, 0);
		EXPECT_RESULT(-E2BIG, which->size + 8, 0, 1);
		EXPECT_RESULT(-E2BIG, UINT32_MAX, 0, 0);
		EXPECT_RESULT(-EOPNOTSUPP, which->size, 1U << 31, 0);
	}
}

TEST_F_TIMEOUT(input, unprivileged, 120)
{
	for (const struct ioctl_case *which = ioctl_cases; which->name; which++) {
		union ioctl_argument args;
		int fd = case_prepare(which, &self->scene, &args), result;

		become_nobody();
		result = call(fd, which->command, &args);
		become_root();
		case_finish(which, &self->scene, result);
		EXPECT_EQ(which->needs_admin ? -EPERM : 0, result < 0 ? result : 0)
			TH_LOG("%s", which->name);
	}
}

TEST_F(input, each_file_takes_its_own_ioctls)
{
	for (const struct ioctl_case *which = ioctl_cases; which->name; which++) {
		bool on_both = which->command == ASICMON_LEASE_GET;
		bool on_lease = which->command == ASICMON_LEASE_RELEASE;

		EXPECT_EQ(on_lease ? -ENOTTY : -EFAULT, call(self->scene.fd, which->command, NULL));
		EXPECT_EQ(on_lease || on_both ? -EFAULT : -ENOTTY,
			  call(self->scene.lease, which->command, NULL));
	}
}

TEST_F(input, wrong_requests)
{
	struct asicmon_lease_acquire unterminated = REQUEST(.count = 1);

	EXPECT_EQ(-EINVAL, ACQUIRE(.count = 0));
	EXPECT_EQ(-ENOSPC, ACQUIRE(.count = UINT32_MAX, .timeout_ms = ASICMON_WAIT_FOREVER));
	EXPECT_EQ(-EINVAL, ACQUIRE(.count = 1, .min_level = 4));
	EXPECT_EQ(-EINVAL, ACQUIRE(.count = 1, .uid = 5));
	EXPECT_EQ(-EINVAL, ACQUIRE(.count = 1, .flags = ASICMON_LEASE_FOR_USER, .uid = UINT32_MAX));
	EXPECT_EQ(-EINVAL, ACQUIRE(.count = 1, .flags = ASICMON_LEASE_FORCE));
	EXPECT_EQ(-EINVAL, ACQUIRE(.count = 1, .flags = ASICMON_LEASE_MAINTENANCE));
	EXPECT_EQ(-EINVAL, ACQUIRE(.count = 1, .job = "two\nlines"));
	EXPECT_EQ(-EOPNOTSUPP, ACQUIRE(.count = 1, .reserved = 1));
	EXPECT_EQ(-EFAULT, ACQUIRE(.name_count = 1));
	EXPECT_EQ(-EINVAL, ACQUIRE(.name_count = ASICMON_MAX_LEASE_TILES + 1));
	EXPECT_EQ(-EINVAL, ACQUIRE(.names = NAMES({ "sim0", -2 })));
	EXPECT_EQ(-EOPNOTSUPP, ACQUIRE(.names = NAMES({ "sim0", 0, 1 })));
	EXPECT_EQ(-EINVAL, ACQUIRE(.names = NAMES({ "sim0", 0 }), .flags = ASICMON_LEASE_DEVICES));
	memset(unterminated.kind, 'x', sizeof(unterminated.kind));
	EXPECT_EQ(-EINVAL, acquire(&unterminated));
	become_nobody();
	EXPECT_EQ(-EPERM,
		  ACQUIRE(.names = NAMES({ "sim0", 0 }), .flags = ASICMON_LEASE_MAINTENANCE));
}

TEST_F(input, wrong_fields)
{
	struct asicmon_lease_get get = { sizeof(get), .tile_room = 1, .tile_size = 8 };
	uint64_t id = id_of(self->scene.lease);

	EXPECT_EQ(-EINVAL, call(self->scene.lease, ASICMON_LEASE_GET, &get));
	get.tile_size = sizeof(struct asicmon_lease_tile);
	EXPECT_EQ(-EFAULT, call(self->scene.lease, ASICMON_LEASE_GET, &get));
	EXPECT_EQ(-EINVAL, look_up(ASICMON_GET_NEXT | ASICMON_GET_ENDED, 0).error);
	EXPECT_EQ(-ENOENT, look_up(ASICMON_GET_NEXT, UINT64_MAX).error);
	EXPECT_EQ(-ENOENT, call_on_lease(ASICMON_LEASE_REVOKE, id + 1));
	EXPECT_EQ(-ENOENT, call_on_lease(ASICMON_LEASE_OPEN, 0));
	EXPECT_EQ(-EINVAL, set_quota(0, 0, 1));
	EXPECT_EQ(-EINVAL, set_quota(ASICMON_QUOTA_USER, 1ULL << 32, 1));
	EXPECT_EQ(-EINVAL, set_quota(ASICMON_QUOTA_DEFAULT, 1, 1));
	EXPECT_EQ(-EINVAL, answer_gate(id, ASICMON_LEASE_ACTIVE, 0));
	EXPECT_EQ(-EINVAL, answer_gate(id, ASICMON_LEASE_PENDING, ASICMON_REFUSAL_HELD));
	EXPECT_EQ(-EINVAL, add_child(GPU, ""));
	EXPECT_EQ(-ENODEV, add_child("nope", "part"));
	EXPECT_EQ(-ENODEV, set_gate(self->scene.fd, "nope", 0));
	EXPECT_EQ(-ENODEV, judge(self->scene.fd, "nope", ASICMON_HEALTH_OK, 0, 0));
	EXPECT_EQ(-ENODEV, reset("nope", 0, 0));
}

TEST_HARNESS_MAIN
