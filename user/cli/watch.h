/* SPDX-License-Identifier: MIT */
/*
 * The devices that a command follows from report to report. One that vanishes
 * stays, and reads as gone, until another takes its id.
 */
#ifndef CLI_WATCH_H
#define CLI_WATCH_H

#include "cli/source.h"
#include "cli/tile.h"

struct watched_device {
	struct asicmon_device *device;
	struct asicmon_sample *sample;
	struct tile *tiles;
	int tile_count;
};

struct watch {
	struct source source;
	/* The ids or uuids to follow, up to a NULL. With none, every device is followed. */
	char *const *names;
	struct watched_device *devices;
	size_t count;
};

/* These say on stderr why they fail. Opening takes the first reading. */
int watch_open(struct watch *watch, const char *sysroot, uint64_t interval_ns, char *const *names);
int watch_update(struct watch *watch);
/* Needed also after watch_open() fails. */
void watch_close(struct watch *watch);

/* Whether a tile needs another reading before it has its shares of time. */
bool watch_needs_second_reading(const struct watch *watch);

#endif
