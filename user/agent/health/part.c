// SPDX-License-Identifier: MIT
#include "part.h"

#include <string.h>

void copy_text(char *to, size_t size, const char *from)
{
	size_t length = from ? strnlen(from, size - 1) : 0;

	if (length)
		memmove(to, from, length);
	to[length] = '\0';
}

struct part part_at(enum part_kind kind, const char *id)
{
	struct part part = { .kind = kind, .tile = ASICMON_WHOLE_DEVICE };

	COPY_TEXT(part.id, id);
	return part;
}

struct part part_of_device(const char *id, const char *uuid, int tile)
{
	struct part part = part_at(tile < 0 ? PART_DEVICE : PART_TILE, id);

	part.tile = tile;
	COPY_TEXT(part.uuid, uuid);
	return part;
}

bool part_equal(const struct part *a, const struct part *b)
{
	return a->kind == b->kind && a->tile == b->tile && !strcmp(a->uuid, b->uuid) &&
	       (a->uuid[0] || !strcmp(a->id, b->id));
}

const char *part_kind_name(const struct part *part)
{
	static const char *const names[] = { "device", "tile", "link", "switch" };

	return names[part->kind <= PART_SWITCH ? part->kind : PART_DEVICE];
}

const char *part_name(const struct part *part, char name[PART_NAME_SIZE])
{
	snprintf(name, PART_NAME_SIZE, part->kind == PART_TILE ? "%s/%d" : "%s", part->id,
		 part->tile);
	return name;
}
