// SPDX-License-Identifier: GPL-2.0-only
/* What the pages hold, who may map them, and that no reader sees half a sample. */
#include <pthread.h>
#include <sys/mman.h>

#include "lib/test.h"

#define ACTIVITIES (ASICMON_ACTIVITY_QUIESCE + 1)

FIXTURE(pages) {
	int fd;
	uint64_t handle;
	const struct asicmon_section_header *kernel;
	bool stop;
};

FIXTURE_SETUP(pages)
{
	sim_add(SCRATCH_NUMBER, 64);
	self->fd = open_asicmon();
	self->handle = get_handle(SCRATCH);
	self->kernel = map_section(self->handle, ASICMON_SECTION_KERNEL);
	ASSERT_NE(NULL, self->kernel);
}

FIXTURE_TEARDOWN(pages)
{
	become_root();
	sim_remove(SCRATCH_NUMBER);
}

TEST_F(pages, describe_themselves_to_anyone)
{
	const struct asicmon_section_header *section;
	struct asicmon_device_info info;

	become_nobody();
	section = map_section(self->handle, ASICMON_SECTION_KERNEL);
	ASSERT_NE(NULL, section);
	EXPECT_EQ(ASICMON_SECTION_MAGIC, section->magic);
	EXPECT_EQ(ASICMON_SECTION_LIVE, section_state(section));
	EXPECT_EQ(64, section->tile_count);
	EXPECT_EQ(section->tile_status_offset,
		  section->tile_row_offset + 64 * section->tile_row_size);
	EXPECT_EQ(section->size, section->tile_status_offset + 64 * sizeof(uint64_t));

	info = read_info(section);
	EXPECT_EQ(self->handle, info.handle);
	EXPECT_EQ(ASICMON_DEVICE_COOPERATING, info.flags);
	EXPECT_EQ(-1, info.numa_node);
	EXPECT_STREQ(SCRATCH, info.id);
	EXPECT_STREQ("asicmon_sim", info.driver);
	EXPECT_STREQ("seconds", find_desc(section, 0, "exec_time")->unit);
	EXPECT_EQ(-9, find_desc(section, 0, "exec_time")->exponent);
	EXPECT_EQ(NULL, find_desc(section, NO_TILE, "pcie_link_speed"));
}

static int try_map(int fd, size_t length, int protection, int flags, uint64_t offset)
{
	return mmap(NULL, length, protection, flags, fd, (off_t)offset) == MAP_FAILED ? -errno : 0;
}

TEST_F(pages, map_only_shared_and_read_only)
{
	struct asicmon_section_find find = { .size = sizeof(find), .handle = self->handle };
	int fd = open("/dev/asicmon", O_RDWR);
	size_t page = getpagesize();
	void *pages;

	ASSERT_EQ(0, call(fd, ASICMON_SECTION_FIND, &find));
	EXPECT_EQ(-EACCES, try_map(fd, page, PROT_READ | PROT_WRITE, MAP_SHARED, find.out_offset));
	EXPECT_EQ(-EINVAL, try_map(fd, page, PROT_READ, MAP_PRIVATE, find.out_offset));
	EXPECT_EQ(-EINVAL,
		  try_map(fd, find.out_length + page, PROT_READ, MAP_SHARED, find.out_offset));
	EXPECT_EQ(-ENOENT, try_map(fd, page, PROT_READ, MAP_SHARED, 0));

	pages = mmap(NULL, page, PROT_READ, MAP_SHARED, fd, (off_t)find.out_offset);
	ASSERT_NE(MAP_FAILED, pages);
	EXPECT_EQ(-1, mprotect(pages, page, PROT_READ | PROT_WRITE));
	EXPECT_EQ(MAP_FAILED, mremap(pages, page, find.out_length + page, MREMAP_MAYMOVE));

	sim_remove(SCRATCH_NUMBER);
	EXPECT_EQ(-ENOENT, try_map(fd, page, PROT_READ, MAP_SHARED, find.out_offset));
}

TEST_F(pages, reading_causes_no_sample)
{
	const struct asicmon_row *row = (const void *)self->kernel + self->kernel->row_offset;
	int64_t start = now_ns();
	uint32_t before = __atomic_load_n(&row->sequence, __ATOMIC_RELAXED), samples;

	for (int i = 0; i < 200; i++)
		ASSERT_EQ(0, get_value(SCRATCH, NO_TILE, "memory_used"));
	samples = (__atomic_load_n(&row->sequence, __ATOMIC_RELAXED) - before) / 2;
	EXPECT_LE(samples, (now_ns() - start) / (100 * MS) + 2);
}

/* A tile's times add up to its age, so a row mixed from two samples gives another birth time. */
static int64_t birth_time(const struct asicmon_section_header *section, int tile, uint64_t *time)
{
	struct asicmon_record records[ASICMON_MAX_TILE_METRICS];
	int64_t birth;

	read_row(section, tile, records);
	*time = records[section->tile_metric_count - 1].time_ns;
	birth = (int64_t)*time;
	for (int i = 0; i < ACTIVITIES; i++)
		birth -= records[i].value;
	return birth;
}

TEST_F(pages, tile_times_add_up_in_every_read)
{
	pid_t load = SPAWN("asicmon-load", "sim9/5", "--busy", "50", "--seconds", "0.6");
	uint64_t time, last;
	int64_t birth = birth_time(self->kernel, 5, &last);

	for (int samples = 0; samples < 8; last = time) {
		ASSERT_EQ(birth, birth_time(self->kernel, 5, &time));
		samples += time != last;
	}
	EXPECT_EQ(0, finish(load));
}

static void *publish_until_stopped(void *data)
{
	FIXTURE_DATA(pages) * self = data;
	struct asicmon_record records[ASICMON_MAX_METRICS];

	for (int64_t round = 1; !__atomic_load_n(&self->stop, __ATOMIC_RELAXED); round++) {
		records[0] = fresh_record(round);
		for (int i = 1; i < ASICMON_MAX_METRICS; i++)
			records[i] = records[0];
		require(!publish(self->fd, self->handle, records, ASICMON_MAX_METRICS), "publish");
	}
	return NULL;
}

TEST_F(pages, a_busy_publisher_tears_no_read)
{
	struct asicmon_metric_desc descs[ASICMON_MAX_METRICS];
	struct asicmon_record records[ASICMON_MAX_METRICS];
	const struct asicmon_section_header *section;
	int64_t last = 0, end = now_ns() + 500 * MS;
	int seen = 0, torn = 0;
	pthread_t publisher;

	for (int i = 0; i < ASICMON_MAX_METRICS; i++) {
		descs[i] = (struct asicmon_metric_desc) { .unit = "count", .max_age_ms = 1000 };
		snprintf(descs[i].name, sizeof(descs[i].name), "m%d", i);
	}
	ASSERT_EQ(0, create_section(self->fd, self->handle, descs, ASICMON_MAX_METRICS, 0));
	section = map_section(self->handle, ASICMON_SECTION_AGENT);
	ASSERT_EQ(0, pthread_create(&publisher, NULL, publish_until_stopped, self));

	while (seen < 200 || now_ns() < end) {
		read_row(section, NO_TILE, records);
		torn += memcmp(records, records + 1, sizeof(records) - sizeof(records[0])) != 0;
		seen += records[0].value != last;
		last = records[0].value;
	}
	__atomic_store_n(&self->stop, true, __ATOMIC_RELAXED);
	pthread_join(publisher, NULL);
	EXPECT_EQ(0, torn);
}

TEST_HARNESS_MAIN
