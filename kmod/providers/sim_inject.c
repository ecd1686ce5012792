// SPDX-License-Identifier: GPL-2.0-only
/* Faults made to order, for tests. A device that is left alone reports none of this. */
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/sched.h>

#include "sim.h"

#define MAX_ERRORS	1000000
#define MAX_DRIFT_PPM	1000

static int report_errors(struct sim_device *sim, int tile, const char *number)
{
	unsigned int count = 1;

	if (number && (kstrtouint(number, 10, &count) || count > MAX_ERRORS))
		return -EINVAL;
	while (count--) {
		asicmon_device_report_fault(sim->adev, tile, ASICMON_FAULT_ERROR);
		cond_resched();
	}
	return 0;
}

static int heat(struct sim_device *sim, int tile, const char *number)
{
	int celsius;

	if (!number || kstrtoint(number, 10, &celsius))
		return -EINVAL;
	spin_lock(&sim->inject_lock);
	for (int i = 0; i < sim->tile_count; i++) {
		if (tile == ASICMON_ALL_TILES || tile == i) {
			sim->tiles[i].heated = true;
			sim->tiles[i].celsius = celsius;
		}
	}
	spin_unlock(&sim->inject_lock);
	return 0;
}

static int slow_down(struct sim_device *sim, int tile, const char *number)
{
	unsigned int delay_us;

	if (!number || kstrtouint(number, 10, &delay_us))
		return -EINVAL;
	for (int i = 0; i < sim->tile_count; i++)
		if (tile == ASICMON_ALL_TILES || tile == i)
			WRITE_ONCE(sim->tiles[i].delay_us, delay_us);
	return 0;
}

static int inject_tile(struct sim_device *sim, int tile, const char *word)
{
	if (!strcmp(word, "hang")) {
		WRITE_ONCE(sim->tiles[tile].hung, true);
		asicmon_device_report_fault(sim->adev, tile, ASICMON_FAULT_HUNG);
	} else if (!strcmp(word, "corrupt")) {
		WRITE_ONCE(sim->tiles[tile].corrupt, true);
	} else {
		return -EINVAL;
	}
	return 0;
}

static void clear(struct sim_device *sim)
{
	sim->stuck = false;
	sim->leak_per_second = 0;
	sim->clock = (struct sim_clock) {};
	for (u32 i = 0; i < sim->tile_count; i++) {
		WRITE_ONCE(sim->tiles[i].hung, false);
		WRITE_ONCE(sim->tiles[i].corrupt, false);
		WRITE_ONCE(sim->tiles[i].delay_us, 0);
		sim->tiles[i].heated = false;
	}
}

static int inject_device(struct sim_device *sim, const char *word, const char *number)
{
	int value = 0, err = 0;

	if (number && kstrtoint(number, 10, &value))
		return -EINVAL;

	spin_lock(&sim->inject_lock);
	if (number && value >= 0 && !strcmp(word, "leak")) {
		sim->leak_per_second = value;
		sim->leak_since_ns = ktime_get_ns();
	} else if (number && !strcmp(word, "offset")) {
		asicmon_sim_set_offset(sim, value);
	} else if (number && abs((s64)value) <= MAX_DRIFT_PPM && !strcmp(word, "drift")) {
		asicmon_sim_set_drift(sim, value);
	} else if (!number && !strcmp(word, "stuck")) {
		sim->stuck = true;
	} else if (!number && !strcmp(word, "clear")) {
		clear(sim);
	} else {
		err = -EINVAL;
	}
	spin_unlock(&sim->inject_lock);
	return err;
}

/* @tile may be ASICMON_ALL_TILES, and @number NULL. */
int asicmon_sim_inject(struct sim_device *sim, int tile, const char *word, const char *number)
{
	if (!strcmp(word, "error"))
		return report_errors(sim, tile, number);
	if (!strcmp(word, "heat"))
		return heat(sim, tile, number);
	if (!strcmp(word, "slow"))
		return slow_down(sim, tile, number);
	if (!strcmp(word, "fail") && !number) {
		asicmon_device_report_fault(sim->adev, tile, ASICMON_FAULT_FAILED);
		return 0;
	}
	if (tile == ASICMON_ALL_TILES)
		return inject_device(sim, word, number);
	return number ? -EINVAL : inject_tile(sim, tile, word);
}

int asicmon_sim_reset(void *priv, int tile)
{
	struct sim_device *sim = priv;
	bool stuck;

	spin_lock(&sim->inject_lock);
	stuck = sim->stuck;
	if (!stuck && tile == ASICMON_ALL_TILES)
		sim->leak_per_second = 0;
	spin_unlock(&sim->inject_lock);
	if (stuck)
		return -EIO;

	for (int i = 0; i < sim->tile_count; i++)
		if (tile == ASICMON_ALL_TILES || tile == i)
			WRITE_ONCE(sim->tiles[i].hung, false);
	return 0;
}

void asicmon_sim_read_heat(struct sim_tile *tile, struct asicmon_record *hottest)
{
	spin_lock(&tile->sim->inject_lock);
	if (tile->heated &&
	    (hottest->status != ASICMON_STATUS_OK || tile->celsius > hottest->value))
		asicmon_record_set(hottest, tile->celsius);
	spin_unlock(&tile->sim->inject_lock);
}

void asicmon_sim_add_leak(struct sim_device *sim, struct asicmon_record *memory_used)
{
	u64 leaked;

	spin_lock(&sim->inject_lock);
	leaked = mul_u64_u32_div(ktime_get_ns() - sim->leak_since_ns, sim->leak_per_second,
				 NSEC_PER_SEC);
	spin_unlock(&sim->inject_lock);
	memory_used->value = min_t(u64, memory_used->value + leaked,
				   (u64)sim->tile_count * ASICMON_SIM_TILE_MEMORY);
}
