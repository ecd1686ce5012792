// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fails each allocation and user copy of each operation in turn. The operation
 * must then happen wholly or not at all. What it leaks, kmemleak finds afterwards.
 */
#include "../../kmod/providers/job.h"
#include "lib/sweep.h"
#include "lib/test.h"

#define TILES		2
#define RECORDS		(1 + TILES)
#define GPU_PORT	"0000:00:04.0"
#define AUTOPROBE	"/sys/bus/pci/drivers_autoprobe"

/* A restricted metric costs a section one more allocation. */
static const struct asicmon_metric_desc descs[] = {
	{ "power", "watts", .max_age_ms = 600000 },
	{ "secret", "count", .max_age_ms = 600000, .flags = ASICMON_METRIC_RESTRICTED },
};

FIXTURE(failing) {
	int fd;
	uint64_t handle;
	/* Events are only built while somebody listens. */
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

FIXTURE_TEARDOWN(failing)
{
	nl_socket_free(self->listener);
	close(self->fd);
	sim_remove(SCRATCH_NUMBER);
}

static int write_to(int fd, const char *text)
{
	return write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

static bool is_listed(const char *id)
{
	return get_handle(id) != 0;
}

TEST_F(failing, open)
{
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		int fd = WITH_FAILURE(&sweep, or_errno(open("/dev/asicmon", O_RDONLY)));

		if (fd >= 0)
			ASSERT_EQ(0, close(fd));
	}
}

TEST_F(failing, section_find)
{
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		struct asicmon_section_find find = { .size = sizeof(find), .handle = self->handle };

		if (!WITH_FAILURE(&sweep, call(self->fd, ASICMON_SECTION_FIND, &find)))
			ASSERT_NE(0, find.out_length);
	}
}

TEST_F(failing, mmap)
{
	struct asicmon_section_find find = { .size = sizeof(find), .handle = self->handle };

	ASSERT_EQ(0, call(self->fd, ASICMON_SECTION_FIND, &find));
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		void *pages = sweep_mmap(&sweep, self->fd, find.out_offset, find.out_length,
					 PROT_READ);

		if (!pages)
			continue;
		ASSERT_EQ(self->handle, read_info(pages).handle);
		unmap_section(pages);
	}
}

TEST_F_TIMEOUT(failing, section_create, SWEEP_SECONDS)
{
	ASSERT_EQ(0, create_section(self->fd, self->handle, descs, 1, 1));
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		const struct asicmon_section_header *old =
			map_section(self->handle, ASICMON_SECTION_AGENT);
		int err = WITH_FAILURE(&sweep, create_section(self->fd, self->handle, descs, 1, 1));

		ASSERT_NE(NULL, old);
		ASSERT_EQ(err ? ASICMON_SECTION_LIVE : ASICMON_SECTION_REPLACED,
			  section_state(old));
		unmap_section(old);
	}
}

TEST_F(failing, section_publish)
{
	struct asicmon_record records[RECORDS];
	int64_t stored = -1;

	ASSERT_EQ(0, create_section(self->fd, self->handle, descs, 1, 1));
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		for (size_t i = 0; i < RECORDS; i++)
			records[i] = fresh_record(sweep.nth);
		if (!WITH_FAILURE(&sweep, publish(self->fd, self->handle, records, RECORDS)))
			stored = sweep.nth;
		ASSERT_EQ(stored, get_value(SCRATCH, NO_TILE, "power"));
		ASSERT_EQ(stored, get_value(SCRATCH, TILES - 1, "secret"));
	}
}

/* On this kernel, scanning every bus and probing the driver would take seconds each time. */
static void end_adoption(void)
{
	write_text(AUTOPROBE, "0");
	pci_remove(GPU);
	write_text(PCI_DEVICES GPU_PORT "/rescan", "1");
	write_text(AUTOPROBE, "1");
}

TEST_F_TIMEOUT(failing, device_adopt, SWEEP_SECONDS)
{
	end_adoption();
	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		struct asicmon_device_adopt args = { sizeof(args), .bus = "pci", .name = GPU };
		int err = WITH_FAILURE(&sweep, call(self->fd, ASICMON_DEVICE_ADOPT, &args));

		/* If only the reply was lost, the device is watched and asking again finds it. */
		if (err != -EFAULT)
			ASSERT_EQ(args.out_handle, get_handle(GPU));
		if (is_listed(GPU))
			end_adoption();
	}
	pci_replug(GPU);
}

TEST_F(failing, device_identify)
{
	struct asicmon_device_identify args = { sizeof(args), .handle = adopt("pci", GPU) };

	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		int err;

		snprintf(args.uuid, sizeof(args.uuid), "attempt-%d", sweep.nth);
		err = WITH_FAILURE(&sweep, call(self->fd, ASICMON_DEVICE_IDENTIFY, &args));
		ASSERT_EQ(!err, !strcmp(args.uuid, get_device(GPU).uuid));
	}
	pci_replug(GPU);
}

TEST_F_TIMEOUT(failing, netlink_gets, SWEEP_SECONDS)
{
	sweep_request(ASICMON_CMD_DEVICE_GET, 0, SCRATCH, NO_TILE, NULL);
	sweep_request(ASICMON_CMD_TILE_GET, 0, SCRATCH, 1, NULL);
	sweep_request(ASICMON_CMD_METRIC_GET, 0, SCRATCH, 1, "exec_time");
}

TEST_F_TIMEOUT(failing, netlink_dumps, SWEEP_SECONDS)
{
	sweep_request(ASICMON_CMD_DEVICE_GET, NLM_F_DUMP, NULL, NO_TILE, NULL);
	sweep_request(ASICMON_CMD_TILE_GET, NLM_F_DUMP, NULL, NO_TILE, NULL);
	sweep_request(ASICMON_CMD_METRIC_GET, NLM_F_DUMP, NULL, NO_TILE, NULL);
}

TEST_F_TIMEOUT(failing, sim_add, SWEEP_SECONDS)
{
	int control = open(SIM_CONTROL "add", O_WRONLY);

	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		int err;

		sim_remove(SCRATCH_NUMBER);
		err = WITH_FAILURE(&sweep, write_to(control, SCRATCH " 2"));
		ASSERT_EQ(!err, is_listed(SCRATCH));
		/* Like any driver, it goes on without its debugfs file. All else must work. */
		if (!err)
			ASSERT_EQ(0, close(acquire_tile(SCRATCH, WHOLE)));
	}
}

TEST_F_TIMEOUT(failing, sim_remove, SWEEP_SECONDS)
{
	int control = open(SIM_CONTROL "remove", O_WRONLY);

	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		int err = WITH_FAILURE(&sweep, write_to(control, SCRATCH));

		ASSERT_EQ(!!err, is_listed(SCRATCH));
		if (!err)
			sim_add(SCRATCH_NUMBER, TILES);
	}
}

TEST_F(failing, sim_job)
{
	int jobs = open_job_file(SCRATCH);

	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		uint32_t memory[2] = { sweep.nth };
		struct asicmon_job_run run = {
			.job = { .opcode = ASICMON_JOB_COPY, .repeat = 1, .count = 4, .out = 4 },
			.memory = (uintptr_t)memory,
			.memory_size = sizeof(memory),
		};

		if (!WITH_FAILURE(&sweep, call(jobs, ASICMON_JOB_RUN, &run)))
			ASSERT_EQ(sweep.nth, memory[1]);
	}
	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, 0, "memory_used") == 0));
}

TEST_F(failing, edu_job)
{
	int jobs = open_job_file(EDU0);

	for (struct sweep sweep = {}; sweep_next(&sweep);) {
		struct asicmon_job_run run = {
			.job = { .opcode = ASICMON_JOB_FACTORIAL, .repeat = 1, .count = 5 },
		};

		if (!WITH_FAILURE(&sweep, call(jobs, ASICMON_JOB_RUN, &run)))
			ASSERT_EQ(120, run.job.out_value);
	}
}

TEST_HARNESS_MAIN
