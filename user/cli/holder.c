// SPDX-License-Identifier: MIT
#include "cli/holder.h"

#include <pwd.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/device_name.h"
#include "common/log.h"
#include "common/parse.h"

struct asicmon *holder_open_host(void)
{
	struct asicmon *host;
	int err = asicmon_open(NULL, &host);

	if (err) {
		log_error("cannot reach the module: %s", strerror(-err));
		return NULL;
	}
	if (asicmon_module_loaded(host))
		return host;

	asicmon_close(host);
	if (access("/sys/module/asicmon", F_OK))
		log_error(
			"leases need the asicmon module, which is not loaded; try 'modprobe asicmon'");
	else
		log_error("leases need /dev/asicmon, which this process cannot open");
	return NULL;
}

const char *holder_device_id(struct asicmon_device **devices, const char *name)
{
	struct asicmon_sample *sample = asicmon_sample_new();
	const char *id = NULL;

	for (; sample && devices && *devices && !id; devices++) {
		if (!asicmon_read(*devices, sample) &&
		    device_has_name(asicmon_device_id(*devices), asicmon_sample_info(sample)->uuid,
				    name))
			id = asicmon_device_id(*devices);
	}
	asicmon_sample_free(sample);
	return id ?: name;
}

int holder_parse_user(const char *command, const char *name, uid_t *uid)
{
	const struct passwd *user = getpwnam(name);
	int64_t number = user ? user->pw_uid : 0;

	if (!user && parse_integer(name, 0, UINT32_MAX - 1, &number))
		return usage_error(command, "no user '%s'", name);
	*uid = number;
	return 0;
}

void holder_add_user(struct table *table, uid_t uid)
{
	const struct passwd *user = getpwuid(uid);

	if (user)
		table_add(table, user->pw_name);
	else
		table_addf(table, "%u", uid);
}

static bool follows(const struct asicmon_lease_tile *tile,
		    const struct asicmon_lease_tile *previous)
{
	return tile && tile->handle == previous->handle && tile->tile == previous->tile + 1;
}

void holder_append_tiles(struct text *text, const struct asicmon_lease_info *lease)
{
	for (size_t first = 0, last; first < lease->tile_count; first = last + 1) {
		last = first;
		while (follows(lease->tiles[last + 1], lease->tiles[last]))
			last++;
		text_printf(text, "%s%s/%u", first ? "," : "", lease->tiles[first]->id,
			    lease->tiles[first]->tile);
		if (last > first)
			text_printf(text, "-%u", lease->tiles[last]->tile);
	}
}

bool holder_busy_is_known(const struct asicmon_lease_info *lease)
{
	for (size_t i = 0; i < lease->tile_count; i++) {
		if (!(lease->tiles[i]->flags & ASICMON_HELD_MEASURED))
			return false;
	}
	return lease->tile_count > 0;
}
