// SPDX-License-Identifier: MIT
#include "cli/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/device_name.h"
#include "common/log.h"

static bool has_name(const struct asicmon_sample *sample, const char *name)
{
	const struct asicmon_device_info *info = asicmon_sample_info(sample);

	return device_has_name(info->id, info->uuid, name);
}

static bool is_wanted(const struct watch *watch, const struct asicmon_sample *sample)
{
	for (char *const *name = watch->names; *name; name++) {
		if (has_name(sample, *name))
			return true;
	}
	return !watch->names[0];
}

/* Lists seldom change, so the search starts where the device probably is. */
static struct watched_device *find_by_id(struct watch *watch, const char *id, size_t hint)
{
	for (size_t i = 0; i < watch->count; i++) {
		struct watched_device *watched = &watch->devices[(hint + i) % watch->count];

		if (strcmp(asicmon_device_id(watched->device), id) == 0)
			return watched;
	}
	return NULL;
}

static int follow_if_wanted(struct watch *watch, struct asicmon_device *device)
{
	struct asicmon_sample *sample = asicmon_sample_new();
	struct watched_device *devices;
	int err;

	if (!sample)
		return -ENOMEM;
	err = asicmon_read(device, sample);
	if (err || !is_wanted(watch, sample))
		goto free_sample;

	devices = reallocarray(watch->devices, watch->count + 1, sizeof(*devices));
	if (!devices) {
		err = -ENOMEM;
		goto free_sample;
	}
	watch->devices = devices;
	devices[watch->count++] = (struct watched_device){
		.device = asicmon_device_ref(device),
		.sample = sample,
	};
	return 0;

free_sample:
	asicmon_sample_free(sample);
	return err;
}

static int merge_list(struct watch *watch, struct asicmon *host)
{
	struct asicmon_device **devices;
	int count = asicmon_list(host, &devices);
	int err = 0;

	if (count < 0)
		return count;

	for (int i = 0; i < count && !err; i++) {
		struct watched_device *known = find_by_id(watch, asicmon_device_id(devices[i]), i);

		if (known) {
			asicmon_device_unref(known->device);
			known->device = asicmon_device_ref(devices[i]);
		} else {
			err = follow_if_wanted(watch, devices[i]);
		}
	}
	asicmon_list_free(devices);
	return err;
}

static int read_device(struct watched_device *watched, struct asicmon *host)
{
	uint64_t handle = asicmon_sample_info(watched->sample)->handle;
	int err = asicmon_read(watched->device, watched->sample);
	int tile_count;

	if (err)
		return err;

	/* Another attachment counts its time from another zero. */
	tile_count = asicmon_sample_tile_count(watched->sample);
	if (tile_count != watched->tile_count ||
	    handle != asicmon_sample_info(watched->sample)->handle) {
		free(watched->tiles);
		watched->tiles = calloc(tile_count + 1, sizeof(*watched->tiles));
		watched->tile_count = watched->tiles ? tile_count : 0;
		if (!watched->tiles)
			return -ENOMEM;
	}
	for (int i = 0; i < tile_count; i++) {
		tile_update(&watched->tiles[i], watched->sample, i);
		tile_find_owner(&watched->tiles[i], i ? &watched->tiles[i - 1] : NULL, host);
	}
	return 0;
}

int watch_update(struct watch *watch)
{
	struct asicmon *host;
	int err = source_refresh(&watch->source, &host);

	if (err)
		return err;

	err = merge_list(watch, host);
	for (size_t i = 0; i < watch->count && !err; i++)
		err = read_device(&watch->devices[i], host);
	if (err)
		log_error("cannot read the devices: %s", strerror(-err));
	return err;
}

static int check_names(const struct watch *watch)
{
	int err = 0;

	for (char *const *name = watch->names; *name; name++) {
		bool found = false;

		for (size_t i = 0; i < watch->count && !found; i++)
			found = has_name(watch->devices[i].sample, *name);
		if (!found) {
			log_error("no device '%s'; 'asicmon stat' lists them", *name);
			err = -ENODEV;
		}
	}
	return err;
}

int watch_open(struct watch *watch, const char *sysroot, uint64_t interval_ns, char *const *names)
{
	int err;

	*watch = (struct watch){ .names = names };
	err = source_open(&watch->source, sysroot, interval_ns);
	if (!err)
		err = watch_update(watch);
	return err ? err : check_names(watch);
}

void watch_close(struct watch *watch)
{
	for (size_t i = 0; i < watch->count; i++) {
		asicmon_device_unref(watch->devices[i].device);
		asicmon_sample_free(watch->devices[i].sample);
		free(watch->devices[i].tiles);
	}
	free(watch->devices);
	source_close(&watch->source);
}

bool watch_needs_second_reading(const struct watch *watch)
{
	for (size_t i = 0; i < watch->count; i++) {
		for (int tile = 0; tile < watch->devices[i].tile_count; tile++) {
			if (tile_needs_second_reading(&watch->devices[i].tiles[tile]))
				return true;
		}
	}
	return false;
}
