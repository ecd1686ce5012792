// SPDX-License-Identifier: MIT
/* Slurm numbers a resource only if each unit has a file, so the files tell what the numbers mean. */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/inventory.h"
#include "cli/offer.h"
#include "cli/replace.h"
#include "cli/slurm.h"
#include "common/array.h"
#include "common/json_value.h"
#include "common/log.h"
#include "slurm/gres_dir.h"

/* Links grow with the square of the count. */
#define MAX_LINKED_UNITS 256
#define OUR_DRIVERS "asicmon_"

struct unit {
	const json_t *device;
	int tile; /* -1 for the whole device */
	char type[64];
};

struct resource {
	const char *name;
	size_t count;
	struct unit *units; /* room for GRES_MAX_UNITS */
};

static void name_type(const json_t *device, char *type, size_t size)
{
	const char *driver = json_member_text(device, "driver");

	if (!strncmp(driver, OUR_DRIVERS, strlen(OUR_DRIVERS)))
		driver += strlen(OUR_DRIVERS);
	snprintf(type, size, "%s", driver);
	for (; *type; type++)
		*type = isalnum((unsigned char)*type) ? (char)tolower(*type) : '_';
}

/* Slurm numbers the units type by type. */
static int compare_units(const void *left, const void *right)
{
	const struct unit *a = left, *b = right;
	int order = strcmp(a->type, b->type);

	if (!order)
		order = strverscmp(json_member_text(a->device, "id"),
				   json_member_text(b->device, "id"));
	return order ?: a->tile - b->tile;
}

static bool add_unit(struct resource *resource, const json_t *device, int tile)
{
	struct unit *unit = &resource->units[resource->count];

	if (resource->count == GRES_MAX_UNITS) {
		log_error(
			"Slurm takes at most %d %ss on a node; name fewer devices, or try --whole",
			GRES_MAX_UNITS, resource->name);
		return false;
	}
	resource->count++;
	unit->device = device;
	unit->tile = tile;
	name_type(device, unit->type, sizeof(unit->type));
	return true;
}

static bool divide(const json_t *devices, bool whole, struct resource *tiles,
		   struct resource *wholes)
{
	bool fits = true;
	json_t *device;
	size_t i;

	json_array_foreach(devices, i, device) {
		int count =
			whole ? 1 : (int)json_integer_value(json_object_get(device, "tile_count"));

		if (count <= 1)
			fits = fits && add_unit(wholes, device, -1);
		for (int tile = 0; count > 1 && tile < count; tile++)
			fits = fits && add_unit(tiles, device, tile);
	}
	qsort(tiles->units, tiles->count, sizeof(struct unit), compare_units);
	qsort(wholes->units, wholes->count, sizeof(struct unit), compare_units);
	return fits;
}

/* To the units that it has picked for a job, Slurm adds those with the most links to them. */
static int count_links(const struct unit *a, const struct unit *b)
{
	static const char *const further_first[] = { "system", "node",	 "bridge",
						     "port",   "switch", "self" };
	const char *between = topo_between(a->device, b->device);
	int links = 0;

	while (links < (int)ARRAY_SIZE(further_first) - 1 &&
	       strcmp(further_first[links], between) != 0)
		links++;
	return a == b ? -1 : links;
}

static void append_name(struct text *out, const struct unit *unit)
{
	text_append(out, json_member_text(unit->device, "id"));
	if (unit->tile >= 0)
		text_printf(out, "/%d", unit->tile);
}

static int write_unit(const char *path, const struct unit *unit)
{
	struct text line = { 0 };
	int status;

	append_name(&line, unit);
	text_printf(&line, " %s\n", unit->type);
	status = replace_file(path, &line);
	text_free(&line);
	return status;
}

static int write_resource(const struct gres_options *options, const struct resource *resource,
			  struct text *out)
{
	bool linked = resource->count > 1 && resource->count <= MAX_LINKED_UNITS;
	struct text cores = { 0 };
	char path[PATH_MAX];
	int status = 0;

	for (size_t i = 0; !status && i < resource->count; i++) {
		const struct unit *unit = &resource->units[i];

		if (unit->tile <= 0) {
			text_clear(&cores);
			slurm_append_cores(&cores, options->sysroot ?: "",
					   json_member_text(unit->device, "cpus"));
		}
		snprintf(path, sizeof(path), "%s/%s/%zu", options->dir, resource->name, i);
		status = write_unit(path, unit);
		if (options->node)
			text_printf(out, "NodeName=%s ", options->node);
		text_printf(out, "Name=%s Type=%s File=%s", resource->name, unit->type, path);
		text_append_text(out, &cores);
		for (size_t j = 0; linked && j < resource->count; j++)
			text_printf(out, "%s%d",
				    j ? "," : " Links=", count_links(unit, &resource->units[j]));
		text_append(out, " # ");
		append_name(out, unit);
		text_append_char(out, '\n');
	}
	text_free(&cores);
	return status;
}

static int write_variables(const char *dir, const json_t *devices)
{
	struct text lines = { 0 };
	json_t *device, *variable;
	char path[PATH_MAX];
	size_t i, j;
	int status;

	json_array_foreach(devices, i, device) {
		json_array_foreach(json_object_get(device, "variables"), j, variable) {
			const char *value = json_member_text(variable, "value");

			if (*value && !strpbrk(value, "\r\n"))
				text_printf(&lines, "%s %s=%s\n", json_member_text(device, "id"),
					    json_member_text(variable, "name"), value);
		}
	}
	snprintf(path, sizeof(path), "%s/" GRES_VARIABLES, dir);
	status = replace_file(path, &lines);
	text_free(&lines);
	return status;
}

static void append_slurm_conf(struct text *out, const struct resource *resources, size_t count)
{
	const char *separator = "# For slurm.conf: GresTypes=";

	for (const struct resource *each = resources; each < resources + count; each++) {
		if (!each->count)
			continue;
		text_printf(out, "%s%s", separator, each->name);
		separator = ",";
	}
	separator = "\n# For the node's line there, in this order: Gres=";
	for (const struct resource *each = resources; each < resources + count; each++) {
		for (size_t first = 0, end = 1; end <= each->count; end++) {
			const char *type = each->units[first].type;

			if (end < each->count && !strcmp(each->units[end].type, type))
				continue;
			text_printf(out, "%s%s:%s:%zu", separator, each->name, type, end - first);
			separator = ",";
			first = end;
		}
	}
	text_append_char(out, '\n');
}

int slurm_write_gres(const struct gres_options *options, char *const *names)
{
	static struct unit tiles[GRES_MAX_UNITS], wholes[GRES_MAX_UNITS];
	struct resource resources[] = { { GRES_TILE, 0, tiles }, { GRES_DEVICE, 0, wholes } };
	json_t *devices = offer_fetch(options->sysroot, names);
	struct text out = { 0 };
	int status = EXIT_FAILURE;

	if (devices && divide(devices, options->whole, &resources[0], &resources[1])) {
		append_slurm_conf(&out, resources, ARRAY_SIZE(resources));
		status = write_variables(options->dir, devices);
		for (size_t i = 0; !status && i < ARRAY_SIZE(resources); i++)
			status = write_resource(options, &resources[i], &out);
	}
	status = status ?: print_text(&out);
	text_free(&out);
	json_decref(devices);
	return status;
}
