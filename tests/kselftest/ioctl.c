// SPDX-License-Identifier: GPL-2.0-only
/* Every ioctl answers short, long, unknown and unprivileged input with an errno. */
#include <linux/capability.h>
#include <sched.h>

#include "lib/test.h"

static const struct asicmon_metric_desc power = { "power", "watts", .max_age_ms = 1000 };

FIXTURE(ioctls) {
	int fd;
	struct asicmon_record record;
	/* A correct argument, followed by zeros. */
	union {
		struct { uint32_t size, second; };
		struct asicmon_section_find find;
		struct asicmon_device_adopt adopt;
		struct asicmon_section_create create;
		struct asicmon_section_publish publish;
		struct asicmon_device_identify identify;
		char bytes[8192];
	} args;
};

FIXTURE_VARIANT(ioctls) {
	unsigned long command;
	uint32_t size;
	/* For a wrong second field: the flags, where there are some. */
	int wrong_field_error;
	int unprivileged_error;
};

FIXTURE_VARIANT_ADD(ioctls, find) {
	ASICMON_SECTION_FIND, sizeof(struct asicmon_section_find), -EINVAL, 0
};

FIXTURE_VARIANT_ADD(ioctls, adopt) {
	ASICMON_DEVICE_ADOPT, sizeof(struct asicmon_device_adopt), -EOPNOTSUPP, -EPERM
};

FIXTURE_VARIANT_ADD(ioctls, create) {
	ASICMON_SECTION_CREATE, sizeof(struct asicmon_section_create), -EOPNOTSUPP, -EPERM
};

FIXTURE_VARIANT_ADD(ioctls, publish) {
	ASICMON_SECTION_PUBLISH, sizeof(struct asicmon_section_publish), -EINVAL, -EPERM
};

FIXTURE_VARIANT_ADD(ioctls, identify) {
	ASICMON_DEVICE_IDENTIFY, sizeof(struct asicmon_device_identify), -EOPNOTSUPP, -EPERM
};

FIXTURE_SETUP(ioctls)
{
	uint64_t handle = adopt("pci", GPU);

	self->fd = open_asicmon();
	self->record = fresh_record(1);
	ASSERT_EQ(0, create_section(self->fd, handle, &power, 1, 0));

	self->args.size = variant->size;
	self->args.find.handle = handle;
	if (variant->command == ASICMON_DEVICE_ADOPT) {
		self->args.adopt = (struct asicmon_device_adopt) { variant->size, 0, "pci", GPU };
	} else if (variant->command == ASICMON_SECTION_CREATE) {
		self->args.create.descs = (uintptr_t)&power;
		self->args.create.metric_count = 1;
	} else if (variant->command == ASICMON_SECTION_PUBLISH) {
		self->args.publish.records = (uintptr_t)&self->record;
		self->args.publish.record_count = 1;
	}
}

FIXTURE_TEARDOWN(ioctls)
{
	become_root();
	pci_replug(GPU);
}

#define CALL() call(self->fd, variant->command, &self->args)

TEST_F(ioctls, sizes)
{
	EXPECT_EQ(0, CALL());
	for (self->args.size = 0; self->args.size < variant->size; self->args.size++)
		EXPECT_EQ(-EINVAL, CALL());

	self->args.size = variant->size + 8;
	EXPECT_EQ(0, CALL());
	self->args.bytes[variant->size + 7] = 1;
	EXPECT_EQ(-E2BIG, CALL());
	self->args.size = UINT32_MAX;
	EXPECT_EQ(-E2BIG, CALL());
	EXPECT_EQ(-EFAULT, call(self->fd, variant->command, NULL));
}

TEST_F(ioctls, unknown_input)
{
	uint32_t second = self->args.second;

	self->args.second = 1U << 31;
	EXPECT_EQ(variant->wrong_field_error, CALL());
	self->args.second = second;

	EXPECT_EQ(-ENOTTY, call(self->fd, variant->command + 0x20, &self->args));
	EXPECT_EQ(-ENOTTY, call(self->fd, variant->command | 1 << 16, &self->args));

	pci_remove(GPU);
	EXPECT_EQ(-ENODEV, CALL());
}

/* Root opened the file: what counts is who calls. */
TEST_F(ioctls, unprivileged)
{
	pid_t child = fork();

	if (!child)
		_exit(unshare(CLONE_NEWUSER) ? 255 : -CALL());
	EXPECT_EQ(-variant->unprivileged_error, finish(child));

	become_nobody();
	EXPECT_EQ(variant->unprivileged_error, CALL());
	keep_only_capability(CAP_SYS_ADMIN);
	EXPECT_EQ(0, CALL());
}

TEST(text_must_be_printable_and_terminated)
{
	struct asicmon_device_identify identify = { sizeof(identify), 0, adopt("pci", GPU), "a\n" };
	struct asicmon_device_adopt adoption = { sizeof(adoption), 0, "usb", GPU };
	int fd = open_asicmon();

	EXPECT_EQ(-EINVAL, call(fd, ASICMON_DEVICE_IDENTIFY, &identify));
	memset(identify.uuid, 'x', sizeof(identify.uuid));
	EXPECT_EQ(-EINVAL, call(fd, ASICMON_DEVICE_IDENTIFY, &identify));
	strcpy(identify.uuid, "x");
	identify.handle = get_handle("sim0");
	EXPECT_EQ(-EINVAL, call(fd, ASICMON_DEVICE_IDENTIFY, &identify));

	EXPECT_EQ(-EINVAL, call(fd, ASICMON_DEVICE_ADOPT, &adoption));
	strcpy(adoption.bus, "pci");
	memset(adoption.name, 'x', sizeof(adoption.name));
	EXPECT_EQ(-EINVAL, call(fd, ASICMON_DEVICE_ADOPT, &adoption));
	pci_replug(GPU);
}

TEST_HARNESS_MAIN
