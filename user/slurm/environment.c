// SPDX-License-Identifier: MIT
/* A job inherits its submitter's variables, so we set or remove every one that is ours. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gres_dir.h"
#include "step.h"

#define MAX_VALUE 65536

/* Adds @item to a variable that is a list with commas. */
static bool append(spank_t spank, const char *name, const char *item)
{
	static char value[MAX_VALUE];
	size_t length;

	if (spank_getenv(spank, name, value, sizeof(value)) != ESPANK_SUCCESS)
		value[0] = '\0';
	length = strlen(value);
	if (length + strlen(item) + 2 > sizeof(value))
		return false;
	snprintf(value + length, sizeof(value) - length, "%s%s", length ? "," : "", item);
	return spank_setenv(spank, name, value, true) == ESPANK_SUCCESS;
}

/* Adds @device's values to their variables. With NULL, it empties every vendor's variable. */
static bool apply_vendor_variables(spank_t spank, FILE *file, const char *device)
{
	char id[128], name[128], value[1024];
	bool set = true;

	if (!file)
		return true;
	rewind(file);
	while (set && fscanf(file, " %127s %127[^=]=%1023[^\r\n]", id, name, value) == 3) {
		if (!device)
			set = spank_setenv(spank, name, "", true) == ESPANK_SUCCESS;
		else if (!strcmp(id, device))
			set = append(spank, name, value);
	}
	return set;
}

static bool describe_lease(spank_t spank, FILE *variables, const struct asicmon_lease_info *lease)
{
	char item[ASICMON_ID_SIZE + 16];
	bool set;

	snprintf(item, sizeof(item), "%" PRIu64, lease->id);
	set = append(spank, "ASICMON_LEASE", item);
	for (size_t i = 0; set && i < lease->tile_count; i++) {
		const struct asicmon_lease_tile *tile = lease->tiles[i];

		snprintf(item, sizeof(item), "%s/%u", tile->id, tile->tile);
		set = append(spank, "ASICMON_TILES", item);
		if (set && starts_a_device(lease, i))
			set = append(spank, "ASICMON_DEVICES", tile->id) &&
			      apply_vendor_variables(spank, variables, tile->id);
	}
	return set;
}

bool environment_set(spank_t spank, const char *dir, const struct asicmon_lease_info *lease)
{
	char path[PATH_MAX];
	FILE *variables;
	bool set;

	spank_unsetenv(spank, "ASICMON_LEASE");
	spank_unsetenv(spank, "ASICMON_TILES");
	spank_unsetenv(spank, "ASICMON_DEVICES");
	snprintf(path, sizeof(path), "%s/" GRES_VARIABLES, dir);
	variables = fopen(path, "re");
	set = apply_vendor_variables(spank, variables, NULL) &&
	      (!lease || describe_lease(spank, variables, lease));
	if (variables)
		fclose(variables);
	return set;
}
