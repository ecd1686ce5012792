/* SPDX-License-Identifier: MIT */
/* How a tile spent its time between two readings, and who holds it. */
#ifndef CLI_TILE_H
#define CLI_TILE_H

#include <asicmon.h>
#include <sys/types.h>

enum tile_activity {
	TILE_IDLE,
	TILE_EXEC,
	TILE_PROGRAM_LOAD,
	TILE_ARGUMENT_LOAD,
	TILE_CHECKPOINT,
	TILE_QUIESCE,
	TILE_ACTIVITY_COUNT,
};

struct tile_activity_names {
	const char *counter;
	const char *key; /* for programs */
	const char *title; /* for people */
};

extern const struct tile_activity_names tile_activities[TILE_ACTIVITY_COUNT];

struct tile_share {
	enum asicmon_status status;
	double ratio; /* of the time, if the status is ok */
	/* The counter's last reading; the time is 0 if there is none. */
	double seconds;
	uint64_t time_ns;
};

struct tile_owner {
	uint64_t lease; /* 0 while the tile has none */
	bool known; /* the rest is filled in */
	pid_t pid; /* 0 if it has exited, or is in another namespace */
	uid_t uid;
	char command[64];
};

/* One filled with zeros has had no reading. */
struct tile {
	struct tile_share shares[TILE_ACTIVITY_COUNT];
	const char *state;
	struct tile_owner owner;
};

/* A tile must pass every test that is set. */
struct tile_filter {
	bool skip_idle;
	bool by_user;
	uid_t uid;
	pid_t pid; /* 0 for any */
};

void tile_update(struct tile *tile, const struct asicmon_sample *sample, int index);
/* After an update. @previous is the tile before it, or NULL. */
void tile_find_owner(struct tile *tile, const struct tile *previous, struct asicmon *host);
bool tile_needs_second_reading(const struct tile *tile);
bool tile_passes(const struct tile *tile, const struct tile_filter *filter);

#endif
