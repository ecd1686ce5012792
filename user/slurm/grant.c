// SPDX-License-Identifier: MIT
#include "grant.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INDEXES "IDX:"

struct resource {
	const char *dir;
	const char *name;
	const char *type; /* NULL if Slurm names none */
};

__attribute__((format(printf, 2, 3))) static bool fail(struct grant *grant, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(grant->problem, sizeof(grant->problem), format, args);
	va_end(args);
	return false;
}

static bool add_unit(struct grant *grant, const struct resource *resource, unsigned long index)
{
	char path[PATH_MAX], name[128], type[64];
	FILE *file;
	int words;

	snprintf(path, sizeof(path), "%s/%s/%lu", resource->dir, resource->name, index);
	file = fopen(path, "re");
	if (!file)
		return fail(grant, "cannot read %s: %s", path, strerror(errno));
	words = fscanf(file, "%127s %63s", name, type);
	fclose(file);
	if (words != 2)
		return fail(grant, "%s names no tile or device; run 'asicmon slurm gres'", path);
	if (resource->type && strcmp(resource->type, type) != 0)
		return fail(
			grant,
			"Slurm granted type %s, but %s is of type %s; in slurm.conf, Gres= must list the types as gres.conf does",
			resource->type, name, type);
	if (grant->count == GRANT_MAX_NAMES)
		return fail(grant, "the job has too many tiles");
	grant->names[grant->count] = strdup(name);
	return grant->names[grant->count++] || fail(grant, "out of memory");
}

static bool take_index(char **at, unsigned long *index)
{
	if (!isdigit((unsigned char)**at))
		return false;
	*index = strtoul(*at, at, 10);
	return *index < GRES_MAX_UNITS;
}

/* Takes "4" or "0-3", and the comma after it. */
static bool take_range(char **at, unsigned long *first, unsigned long *last)
{
	if (!take_index(at, first))
		return false;
	*last = *first;
	if (**at == '-') {
		++*at;
		if (!take_index(at, last) || *last < *first)
			return false;
	}
	return !**at || *(*at)++ == ',';
}

static bool add_units(struct grant *grant, const struct resource *resource, char *list)
{
	unsigned long index, last;
	char *at = list;

	do {
		if (!take_range(&at, &index, &last))
			return fail(grant, "cannot understand Slurm's indexes '%s'", list);
		for (; index <= last; index++) {
			if (!add_unit(grant, resource, index))
				return false;
		}
	} while (*at);
	return true;
}

static bool is_ours(const struct resource *resource)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", resource->dir, resource->name);
	return (!strcmp(resource->name, GRES_TILE) || !strcmp(resource->name, GRES_DEVICE)) &&
	       !access(path, F_OK);
}

/* @entry is NAME[[:TYPE]:COUNT], and @within is what follows in brackets. */
static bool add_entry(struct grant *grant, const char *dir, char *entry, char *within)
{
	struct resource resource = { .dir = dir, .name = strsep(&entry, ":") };
	const char *second = strsep(&entry, ":");

	if (!is_ours(&resource))
		return true;
	if (entry && *second)
		resource.type = second;
	if (!within || strncmp(within, INDEXES, strlen(INDEXES)) != 0)
		return fail(grant, "Slurm did not say which %ss it granted; gres.conf needs File=",
			    resource.name);
	return add_units(grant, &resource, within + strlen(INDEXES));
}

bool grant_read(struct grant *grant, const char *dir, const char *detail)
{
	char *copy = strdup(detail), *rest = copy;
	bool good = copy || fail(grant, "out of memory");

	while (good && rest && *rest) {
		bool has_brackets = rest[strcspn(rest, ",(")] == '(';
		char *entry = strsep(&rest, ",(");

		good = add_entry(grant, dir, entry, has_brackets ? strsep(&rest, ")") : NULL);
	}
	free(copy);
	return good;
}

void grant_clear(struct grant *grant)
{
	for (; grant->count; grant->names[grant->count] = NULL)
		free(grant->names[--grant->count]);
}
