// SPDX-License-Identifier: GPL-2.0-only
/* A known load reads back within ten points, and its neighbours read idle. */
#include <math.h>

#include "lib/test.h"

#define RATIO_ONE	1e6
#define TOLERANCE	10
#define READINGS	60

struct reading {
	const char *id;
	int tile;
	struct asicmon_record exec;
	double device_percent;
	double tile_percent;
};

FIXTURE(load) {
	pid_t workloads[2];
};

FIXTURE_VARIANT(load) {
	const char *sim_percent;
	const char *edu_percent;
};

FIXTURE_VARIANT_ADD(load, sim_25_edu_75) { "25", "75" };
FIXTURE_VARIANT_ADD(load, sim_75_edu_25) { "75", "25" };

FIXTURE_SETUP(load)
{
	self->workloads[0] = SPAWN("asicmon-load", "sim0/1", "--busy", variant->sim_percent,
				   "--seconds", "25");
	self->workloads[1] = SPAWN("asicmon-load", EDU0, "--busy", variant->edu_percent,
				   "--seconds", "25");
}

FIXTURE_TEARDOWN(load)
{
	for (int i = 0; i < 2; i++) {
		kill(self->workloads[i], SIGTERM);
		EXPECT_EQ(128 + SIGTERM, finish(self->workloads[i]));
	}
}

static struct asicmon_record read_exec_time(const char *id, int tile)
{
	const struct asicmon_section_header *section =
		map_section(get_handle(id), ASICMON_SECTION_KERNEL);
	struct asicmon_record record = read_record(section, tile, "exec_time");

	unmap_section(section);
	return record;
}

static void check_reading(struct __test_metadata *_metadata, const struct reading *reading,
			  const char *percent)
{
	struct asicmon_record end = read_exec_time(reading->id, reading->tile);
	double from_times = 100.0 * (double)(end.value - reading->exec.value) /
			    (double)(end.time_ns - reading->exec.time_ns);
	double expected = strtod(percent, NULL);

	TH_LOG("%s at %s%%: exec_time %.1f, utilization %.1f, device_utilization %.1f", reading->id,
	       percent, from_times, reading->tile_percent, reading->device_percent);
	EXPECT_TRUE(fabs(from_times - expected) <= TOLERANCE);
	EXPECT_TRUE(fabs(reading->tile_percent - expected) <= TOLERANCE);
	EXPECT_TRUE(fabs(reading->device_percent - expected) <= TOLERANCE);
}

static double get_percent(const char *id, int tile, const char *name)
{
	return 100.0 * (double)get_value(id, tile, name) / RATIO_ONE;
}

TEST_F(load, reads_back)
{
	struct reading readings[] = { { .id = "sim0", .tile = 1 }, { .id = EDU0 } };
	int64_t neighbour_ns = get_value(EDU1, 0, "exec_time");

	/* Let each load run for a whole window first. */
	for (struct reading *r = readings; r < readings + 2; r++) {
		int64_t before = get_value(r->id, r->tile, "exec_time");

		ASSERT_TRUE(EVENTUALLY(get_value(r->id, r->tile, "exec_time") > before));
	}
	pause_ms(1000);

	for (struct reading *r = readings; r < readings + 2; r++)
		r->exec = read_exec_time(r->id, r->tile);
	for (int64_t i = 0, start = now_ns(); i < READINGS; i++) {
		for (struct reading *r = readings; r < readings + 2; r++) {
			r->tile_percent += get_percent(r->id, r->tile, "utilization") / READINGS;
			r->device_percent +=
				get_percent(r->id, NO_TILE, "device_utilization") / READINGS;
		}
		while (now_ns() < start + (i + 1) * 3000 * MS / READINGS)
			pause_ms(10);
	}
	check_reading(_metadata, &readings[0], variant->sim_percent);
	check_reading(_metadata, &readings[1], variant->edu_percent);

	EXPECT_EQ(0, get_value("sim0", 0, "utilization"));
	EXPECT_EQ(0, get_value("sim0", 2, "utilization"));
	EXPECT_EQ(0, get_value("sim1", NO_TILE, "device_utilization"));
	EXPECT_EQ(0, get_value(EDU1, NO_TILE, "device_utilization"));
	EXPECT_EQ(neighbour_ns, get_value(EDU1, 0, "exec_time"));
}

TEST_HARNESS_MAIN
