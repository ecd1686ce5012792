// SPDX-License-Identifier: GPL-2.0-only
/* Devices and providers leave while they are read, mapped and working. */
#include <pthread.h>
#include <sys/syscall.h>

#include "lib/test.h"

static const struct asicmon_metric_desc power = { "power", "watts", .max_age_ms = 1000 };

FIXTURE(reader) {
	pthread_t thread;
	bool running;
	int rounds;
	int wrong_answers;
	const char *id;
};

static void *read_until_stopped(void *data)
{
	FIXTURE_DATA(reader) * self = data;
	struct asicmon_record record = fresh_record(1);
	int fd = open_asicmon();

	while (__atomic_load_n(&self->running, __ATOMIC_RELAXED)) {
		struct answer dump = family_ask(ASICMON_CMD_METRIC_GET, NLM_F_DUMP, self->id,
						NO_TILE, NULL);
		uint64_t handle = NUMBER(dump.first, HANDLE);
		const struct asicmon_section_header *section =
			map_section(handle, ASICMON_SECTION_KERNEL);
		int err = create_section(fd, handle, &power, 1, 0);

		if (!err)
			err = publish(fd, handle, &record, 1);
		self->wrong_answers += (dump.error && dump.error != -ENODEV) ||
				       (err && err != -ENODEV) ||
				       (section && strcmp(read_info(section).id, self->id) != 0);
		unmap_section(section);
		__atomic_add_fetch(&self->rounds, 1, __ATOMIC_RELAXED);
	}
	close(fd);
	return NULL;
}

static bool reader_goes_on(FIXTURE_DATA(reader) * self)
{
	int before = __atomic_load_n(&self->rounds, __ATOMIC_RELAXED);

	return EVENTUALLY(__atomic_load_n(&self->rounds, __ATOMIC_RELAXED) > before + 1);
}

static void start_reader(FIXTURE_DATA(reader) * self, const char *id)
{
	self->id = id;
	self->running = true;
	require(!pthread_create(&self->thread, NULL, read_until_stopped, self), "pthread_create");
	require(reader_goes_on(self), "starting the reader");
}

static void stop_reader(FIXTURE_DATA(reader) * self)
{
	if (__atomic_exchange_n(&self->running, false, __ATOMIC_RELAXED))
		pthread_join(self->thread, NULL);
}

FIXTURE_SETUP(reader)
{
}

FIXTURE_TEARDOWN(reader)
{
	stop_reader(self);
	EXPECT_EQ(0, self->wrong_answers);
	if (access(SIM_CONTROL, F_OK))
		load_modules();
	sim_remove(SCRATCH_NUMBER);
	pci_replug(EDU0);
}

static void expect_gone(struct __test_metadata *_metadata,
			const struct asicmon_section_header *section, const char *id)
{
	ASSERT_NE(NULL, section);
	EXPECT_EQ(ASICMON_SECTION_GONE, section_state(section));
	EXPECT_STREQ(id, read_info(section).id);
	EXPECT_EQ(-ENODEV, family_ask(ASICMON_CMD_DEVICE_GET, 0, id, NO_TILE, NULL).error);
	EXPECT_EQ(NULL, map_section(read_info(section).handle, ASICMON_SECTION_KERNEL));
}

static pid_t start_load(const char *id)
{
	int64_t before = get_value(id, 0, "exec_time");
	pid_t load = SPAWN("asicmon-load", id, "--seconds", "20");

	require(EVENTUALLY(get_value(id, 0, "exec_time") > before + 100 * MS), "starting the load");
	return load;
}

TEST_F(reader, sim_is_removed_under_load)
{
	const struct asicmon_section_header *kernel, *agent;
	pid_t load;

	sim_add(SCRATCH_NUMBER, 4);
	kernel = map_section(get_handle(SCRATCH), ASICMON_SECTION_KERNEL);
	load = start_load(SCRATCH);
	start_reader(self, SCRATCH);
	sim_remove(SCRATCH_NUMBER);
	EXPECT_EQ(1, finish(load));
	expect_gone(_metadata, kernel, SCRATCH);
	stop_reader(self);

	sim_add(SCRATCH_NUMBER, 4);
	ASSERT_EQ(0, create_section(open_asicmon(), get_handle(SCRATCH), &power, 1, 0));
	agent = map_section(get_handle(SCRATCH), ASICMON_SECTION_AGENT);
	sim_remove(SCRATCH_NUMBER);
	EXPECT_EQ(ASICMON_SECTION_GONE, section_state(agent));
}

TEST_F(reader, edu_is_unplugged_under_load)
{
	const struct asicmon_section_header *section =
		map_section(get_handle(EDU0), ASICMON_SECTION_KERNEL);
	pid_t load = start_load(EDU0);

	start_reader(self, EDU0);
	pci_remove(EDU0);
	EXPECT_EQ(1, finish(load));
	expect_gone(_metadata, section, EDU0);

	/* It may come back with the old job still running. */
	pci_replug(EDU0);
	EXPECT_LT(read_info(section).handle, get_handle(EDU0));
	EXPECT_EQ(0, RUN("asicmon-load", EDU0, "--seconds", "0.01"));
	EXPECT_EQ(ASICMON_SECTION_GONE, section_state(section));
}

TEST_F(reader, devices_come_and_go_quickly)
{
	start_reader(self, SCRATCH);
	for (int i = 0; i < scaled(200, 30); i++) {
		sim_add(SCRATCH_NUMBER, 1 + i % 7);
		pause_ms(i % 4);
		sim_remove(SCRATCH_NUMBER);
	}
	EXPECT_TRUE(reader_goes_on(self));
}

TEST_F(reader, providers_unload_and_then_the_core)
{
	const struct asicmon_section_header *sim, *edu;
	struct object before = get_device("sim0"), after;

	sim = map_section(get_handle("sim0"), ASICMON_SECTION_KERNEL);
	edu = map_section(get_handle(EDU0), ASICMON_SECTION_KERNEL);
	start_reader(self, "sim0");
	ASSERT_EQ(0, syscall(SYS_delete_module, "asicmon_sim", O_NONBLOCK));
	ASSERT_EQ(0, syscall(SYS_delete_module, "asicmon_edu", O_NONBLOCK));
	EXPECT_TRUE(reader_goes_on(self));
	stop_reader(self);
	expect_gone(_metadata, sim, "sim0");
	expect_gone(_metadata, edu, EDU0);

	/* Mappings hold the core. It then unloads with a device still watched. */
	EXPECT_EQ(-1, syscall(SYS_delete_module, "asicmon", O_NONBLOCK));
	unmap_section(sim);
	unmap_section(edu);
	EXPECT_NE(0, adopt("pci", GPU));
	unload_modules();
	load_modules();
	after = get_device("sim0");
	EXPECT_NE(NUMBER(before, EPOCH), NUMBER(after, EPOCH));
}

TEST_HARNESS_MAIN
