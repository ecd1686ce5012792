// SPDX-License-Identifier: GPL-2.0-only
/* The two providers run real jobs, count them and refuse bad ones. */
#include <linux/pci_regs.h>

#include "kmod/providers/job.h"
#include "lib/test.h"

FIXTURE(sim) {
	int fd;
	uint32_t memory[16];
	struct asicmon_job_run run;
};

/* A 2x3 matrix times a 3x2 one, on tile 1. */
FIXTURE_SETUP(sim)
{
	sim_add(SCRATCH_NUMBER, 2);
	self->fd = open_job_file(SCRATCH);
	for (int i = 0; i < 12; i++)
		self->memory[i] = i + 1;
	self->run = (struct asicmon_job_run) {
		.job = { .correlation_id = 77, .opcode = ASICMON_JOB_MATMUL, .repeat = 1,
			 .rows = 2, .count = 3, .columns = 2, .b = 24, .out = 48 },
		.memory = (uintptr_t)self->memory,
		.memory_size = sizeof(self->memory),
		.tile = 1,
	};
}

FIXTURE_TEARDOWN(sim)
{
	become_root();
	close(self->fd);
	sim_remove(SCRATCH_NUMBER);
}

TEST_F(sim, multiplies_and_accounts_for_it)
{
	static const uint32_t product[] = { 58, 64, 139, 154 };

	ASSERT_EQ(0, call(self->fd, ASICMON_JOB_RUN, &self->run));
	EXPECT_EQ(0, memcmp(product, self->memory + 12, sizeof(product)));
	EXPECT_EQ(77, self->run.job.correlation_id);

	ASSERT_TRUE(EVENTUALLY(get_value(SCRATCH, NO_TILE, "jobs_completed") == 1));
	EXPECT_EQ(1, get_value(SCRATCH, 1, "jobs_completed"));
	EXPECT_LE((int64_t)(self->run.job.out_end_ns - self->run.job.out_start_ns),
		  get_value(SCRATCH, 1, "exec_time"));
	EXPECT_LT(0, get_value(SCRATCH, 1, "program_load_time"));
	EXPECT_LT(0, get_value(SCRATCH, 1, "argument_load_time"));
	EXPECT_LT(0, get_value(SCRATCH, 1, "checkpoint_time"));
	EXPECT_EQ(0, get_value(SCRATCH, 1, "quiesce_time"));
	EXPECT_EQ(0, get_value(SCRATCH, 0, "exec_time"));
	EXPECT_EQ(2LL * ASICMON_SIM_TILE_MEMORY, get_value(SCRATCH, NO_TILE, "memory_total"));
}

TEST_F(sim, copies)
{
	EXPECT_EQ(0, RUN("asicmon-load", "sim9/1", "--job", "copy", "--seconds", "0.05"));
	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, 1, "jobs_completed") > 0));
}

TEST_F(sim, shows_a_running_job_and_quiesces_on_a_signal)
{
	struct answer tile;
	pid_t submitter;

	self->run.job.repeat = UINT32_MAX;
	submitter = fork();
	if (!submitter)
		_exit(-call(self->fd, ASICMON_JOB_RUN, &self->run));

	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, 1, "exec_time") > 0 &&
			       get_value(SCRATCH, NO_TILE, "memory_used") == sizeof(self->memory)));
	tile = family_ask(ASICMON_CMD_TILE_GET, 0, SCRATCH, 1, NULL);
	EXPECT_EQ(ASICMON_ACTIVITY_EXEC, NUMBER(tile.first, ACTIVITY));
	kill(submitter, SIGTERM);
	EXPECT_EQ(128 + SIGTERM, finish(submitter));

	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, 1, "jobs_failed") == 1));
	EXPECT_LT(0, get_value(SCRATCH, 1, "quiesce_time"));
	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, NO_TILE, "memory_used") == 0));
}

TEST_F(sim, refuses_bad_jobs)
{
	struct asicmon_job_run run;
	const struct { uint32_t *field, value; } mistakes[] = {
		{ &run.tile, 2 },
		{ &run.memory_size, ASICMON_SIM_TILE_MEMORY + 1 },
		{ &run.memory_size, 60 },
		{ &run.job.opcode, ASICMON_JOB_FACTORIAL },
		{ &run.job.repeat, 0 },
		{ &run.job.rows, 0 },
		{ &run.job.rows, 1U << 31 },
		{ &run.job.count, UINT32_MAX },
		{ &run.job.a, 2 },
		{ &run.job.b, UINT32_MAX - 3 },
		{ &run.job.out, 52 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		run = self->run;
		*mistakes[i].field = mistakes[i].value;
		EXPECT_EQ(-EINVAL, call(self->fd, ASICMON_JOB_RUN, &run))
			TH_LOG("mistake %zu", i);
	}
	self->run.memory = 0;
	EXPECT_EQ(-EFAULT, call(self->fd, ASICMON_JOB_RUN, &self->run));
	EXPECT_EQ(-EFAULT, call(self->fd, ASICMON_JOB_RUN, NULL));
	EXPECT_EQ(-ENOTTY, call(self->fd, ASICMON_JOB_RUN + 1, &self->run));
}

TEST_F(sim, checks_its_controls)
{
	EXPECT_EQ(-EEXIST, try_write(SIM_CONTROL "add", SCRATCH "\n"));
	EXPECT_EQ(-EINVAL, try_write(SIM_CONTROL "add", "gpu1"));
	EXPECT_EQ(-EINVAL, try_write(SIM_CONTROL "add", "sim8 4 4"));
	EXPECT_EQ(-ERANGE, try_write(SIM_CONTROL "add", "sim8 0"));
	EXPECT_EQ(-ERANGE, try_write(SIM_CONTROL "add", "sim8 1025"));
	EXPECT_EQ(-ERANGE, try_write(SIM_CONTROL "add", "sim4096"));
	EXPECT_EQ(-ENODEV, try_write(SIM_CONTROL "remove", "sim8\n"));
	EXPECT_EQ(-EINVAL, try_write(SIM_CONTROL "remove", "sim"));

	become_nobody();
	EXPECT_EQ(-EACCES, try_write(SIM_CONTROL "add", "sim8"));
	EXPECT_EQ(-EACCES, try_write(SIM_CONTROL "remove", SCRATCH));
	EXPECT_EQ(-1, open_job_file(SCRATCH));
}

FIXTURE(edu) {
	int fd;
	int config;
	uint16_t command;
	struct asicmon_job_run run;
};

FIXTURE_SETUP(edu)
{
	self->fd = open_job_file(EDU1);
	self->config = open(PCI_DEVICES EDU1 "/config", O_RDWR);
	ASSERT_EQ(2, pread(self->config, &self->command, 2, PCI_COMMAND));
	self->run.job = (struct asicmon_job) {
		.opcode = ASICMON_JOB_FACTORIAL, .repeat = 1, .count = 12
	};
}

FIXTURE_TEARDOWN(edu)
{
	close(self->fd);
	close(self->config);
	pci_replug(EDU1);
}

TEST_F(edu, computes_without_bus_mastering)
{
	int64_t before = get_value(EDU1, NO_TILE, "jobs_completed");

	EXPECT_EQ(0, self->command & PCI_COMMAND_MASTER);
	ASSERT_EQ(0, call(self->fd, ASICMON_JOB_RUN, &self->run));
	EXPECT_EQ(479001600, self->run.job.out_value);
	EXPECT_LT(self->run.job.out_start_ns, self->run.job.out_end_ns);
	EXPECT_TRUE(EVENTUALLY(get_value(EDU1, NO_TILE, "jobs_completed") == before + 1));

	self->run.job.opcode = ASICMON_JOB_COPY;
	EXPECT_EQ(-EINVAL, call(self->fd, ASICMON_JOB_RUN, &self->run));
}

TEST_F(edu, fails_when_its_registers_stop_answering)
{
	uint16_t deaf = self->command & ~PCI_COMMAND_MEMORY;
	struct nl_sock *events = events_open();
	struct object event = get_device(EDU1);

	EXPECT_EQ(ASICMON_HEALTH_UNKNOWN, NUMBER(event, HEALTH));
	ASSERT_EQ(2, pwrite(self->config, &deaf, 2, PCI_COMMAND));
	event = events_next(events);
	EXPECT_EQ(ASICMON_CMD_DEVICE_CHANGE_NTF, event.command);
	EXPECT_STREQ(EDU1, event.id);
	EXPECT_EQ(ASICMON_HEALTH_FAILED, NUMBER(event, HEALTH));
	EXPECT_EQ(-EIO, call(self->fd, ASICMON_JOB_RUN, &self->run));
}

TEST(load_explains_mistakes)
{
	EXPECT_EQ(2, RUN("asicmon-load", "sim0", "--busy", "101"));
	EXPECT_EQ(2, RUN("asicmon-load", EDU0, "--job", "matmul"));
	EXPECT_EQ(1, RUN("asicmon-load", "sim0/4"));
	EXPECT_EQ(1, RUN("asicmon-load", "sim77"));
}

TEST_HARNESS_MAIN
