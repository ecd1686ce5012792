// SPDX-License-Identifier: MIT
/*
 * Runs in the guest. Times taking and releasing a lease among few simulated tiles and among many,
 * in turns, and prints "CASE|FEW|MANY" with each median in microseconds.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/asicmon_lease.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define FEW_TILES 8
#define MANY_TILES 2048
#define TURNS 3
#define ROUNDS 150
#define SAMPLES ((size_t)TURNS * ROUNDS)

static const struct scenario {
	const char *name;
	/* Of the many; the few are two devices of four tiles. */
	int tiles_per_device;
	uint32_t count;
	uint32_t flags;
	bool mostly_held;
} scenarios[] = {
	{ "1 tile, 512 devices", 4, 1, 0, false },
	{ "6 tiles, 512 devices", 4, 6, 0, false },
	{ "1 device of 512", 4, 1, ASICMON_LEASE_DEVICES, false },
	{ "1 tile, all but 4 held", 4, 1, 0, true },
	{ "1 tile, 2 devices", 1024, 1, 0, false },
};

#define SCENARIOS (sizeof(scenarios) / sizeof(scenarios[0]))

static int asicmon;

static void control(const char *file, int number, int tiles)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/sys/kernel/asicmon_sim/%s", file);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || dprintf(fd, tiles ? "sim%d %d" : "sim%d", number, tiles) < 0)
		err(1, "%s", path);
	close(fd);
}

static int take(uint32_t count, uint32_t flags)
{
	struct asicmon_lease_acquire request = {
		.size = sizeof(request), .flags = flags, .count = count, .kind = "sim"
	};
	int lease = ioctl(asicmon, ASICMON_LEASE_ACQUIRE, &request);

	if (lease < 0)
		err(1, "no lease of %u (refusal %u)", count, request.out_refusal);
	return lease;
}

static double now_us(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

/* Closing waits for the scrub, so each round ends with the tiles free again. */
static void time_rounds(const struct scenario *scenario, int tiles, double *samples)
{
	int held = scenario->mostly_held ? take(tiles - 4, 0) : -1;

	for (int round = 0; round < ROUNDS; round++) {
		double start = now_us();

		close(take(scenario->count, scenario->flags));
		samples[round] = now_us() - start;
	}
	if (held >= 0)
		close(held);
}

/* Makes the devices, and runs the scenarios that they are for: all, if they are the few. */
static void take_turn(int tiles, int tiles_per_device, double samples[][SAMPLES], int turn)
{
	for (int number = 0; number < tiles / tiles_per_device; number++)
		control("add", number, tiles_per_device);
	for (size_t i = 0; i < SCENARIOS; i++)
		if (tiles == FEW_TILES || scenarios[i].tiles_per_device == tiles_per_device)
			time_rounds(&scenarios[i], tiles, &samples[i][(size_t)turn * ROUNDS]);
	for (int number = 0; number < tiles / tiles_per_device; number++)
		control("remove", number, 0);
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double *samples)
{
	qsort(samples, SAMPLES, sizeof(*samples), compare);
	return samples[SAMPLES / 2];
}

int main(void)
{
	static double few[SCENARIOS][SAMPLES], many[SCENARIOS][SAMPLES];

	if (!getenv("ASICMON_GUEST"))
		errx(1, "run this through scripts/vm");
	asicmon = open("/dev/asicmon", O_RDONLY | O_CLOEXEC);
	if (asicmon < 0)
		err(1, "/dev/asicmon");
	control("remove", 0, 0);
	control("remove", 1, 0);

	for (int turn = 0; turn < TURNS; turn++) {
		take_turn(FEW_TILES, 4, few, turn);
		take_turn(MANY_TILES, 4, many, turn);
		take_turn(MANY_TILES, 1024, many, turn);
	}
	for (size_t i = 0; i < SCENARIOS; i++)
		printf("%s|%.1f|%.1f\n", scenarios[i].name, median(few[i]), median(many[i]));
	return 0;
}
