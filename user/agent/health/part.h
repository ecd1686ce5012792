/* SPDX-License-Identifier: MIT */
/* What an error was seen on, or a fault is blamed on. */
#ifndef HEALTH_PART_H
#define HEALTH_PART_H

#include <asicmon.h>
#include <stdio.h>

#define PART_NAME_SIZE (ASICMON_ID_SIZE + 16)

/* Into an array, cut short if need be. */
#define COPY_TEXT(to, from) copy_text(to, sizeof(to), from)

/* The store holds these numbers. */
enum part_kind {
	PART_DEVICE,
	PART_TILE,
	PART_LINK,
	PART_SWITCH,
};

/* A device or tile is known by @uuid if it has one. Anything else is known by its place. */
struct part {
	enum part_kind kind;
	int tile; /* ASICMON_WHOLE_DEVICE unless it is a tile */
	char id[ASICMON_ID_SIZE];
	char uuid[ASICMON_UUID_SIZE];
};

void copy_text(char *to, size_t size, const char *from);

/* @tile may be ASICMON_WHOLE_DEVICE. */
struct part part_of_device(const char *id, const char *uuid, int tile);
struct part part_at(enum part_kind kind, const char *id);
bool part_equal(const struct part *a, const struct part *b);
const char *part_kind_name(const struct part *part);
/* Such as "sim0" or "sim0/2". */
const char *part_name(const struct part *part, char name[PART_NAME_SIZE]);

static inline bool part_is_on_card(const struct part *part)
{
	return part->kind == PART_DEVICE || part->kind == PART_TILE;
}

#endif
