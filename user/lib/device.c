// SPDX-License-Identifier: MIT
/* Finds the sections that make up a device, again whenever one is replaced. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "module.h"
#include "run_dir.h"

static int map_user_section(struct asicmon *host, const char *id, enum asicmon_section_kind kind,
			    struct section **section)
{
	struct local_device *local;

	if (host->run_dir)
		return run_dir_map(host->run_dir, id, kind, section);
	LIST_FOREACH(local, &host->local_devices, link) {
		if (!strcmp(local->id, id) && local->sections[kind]) {
			*section = section_get(local->sections[kind]);
			return 0;
		}
	}
	return -ENOENT;
}

/* Read before the agent section is looked up, so that a later one is noticed. */
static void note_generation(struct view_source *source)
{
	if (source->section)
		source->agent_generation = section_agent_generation(source->section);
}

static int map_base_sections(const struct asicmon_device *device, struct view_source *sources)
{
	const struct origin *origin = &device->origin;
	int err = -ENODEV;

	if (origin->handle) {
		err = module_map(device->host->module, origin->handle, ASICMON_SECTION_KERNEL,
				 &sources[LAYER_MODULE].section);
		if (err)
			return err;
	}
	if (origin->stand_in)
		err = map_user_section(device->host, origin->id, ASICMON_SECTION_KERNEL,
				       &sources[LAYER_STAND_IN].section);
	note_generation(&sources[LAYER_MODULE]);
	note_generation(&sources[LAYER_STAND_IN]);
	return origin->handle ? 0 : err;
}

/* The module's copy is preferred, unless its publisher left and another is at hand. */
static int map_agent_section(const struct asicmon_device *device, struct view_source *sources)
{
	struct section *published = NULL, *user = NULL;
	int err = 0;

	if (sources[LAYER_MODULE].section)
		err = module_map(device->host->module, device->origin.handle, ASICMON_SECTION_AGENT,
				 &published);
	if (sources[LAYER_STAND_IN].section &&
	    (!published || section_state(published) != ASICMON_SECTION_LIVE))
		err = map_user_section(device->host, device->origin.id, ASICMON_SECTION_AGENT,
				       &user);
	if (user)
		section_put(published);
	sources[LAYER_AGENT].section = user ?: published;
	note_generation(&sources[LAYER_AGENT]);
	return err == -ENOENT ? 0 : err;
}

int device_remap_locked(struct asicmon_device *device)
{
	struct view_source sources[LAYER_COUNT] = { 0 };
	int err = map_base_sections(device, sources);
	struct view *view;

	if (err)
		return err;
	err = map_agent_section(device, sources);
	view = view_new(sources);
	if (!view)
		return -ENOMEM;
	if (err) {
		view_put(view);
		return err;
	}
	view_put(atomic_exchange(&device->view, view));
	return 0;
}

int device_new_locked(struct asicmon *host, const struct origin *origin,
		      struct asicmon_device **device)
{
	struct asicmon_device *created = calloc(1, sizeof(*created));
	int err;

	if (!created)
		return -ENOMEM;
	created->references = 1;
	created->host = host;
	created->origin = *origin;
	err = device_remap_locked(created);
	if (err) {
		free(created);
		return err;
	}
	host_get(host);
	*device = created;
	return 0;
}

struct view *device_get_view(struct asicmon_device *device)
{
	struct view *view;

	pthread_mutex_lock(&device->host->lock);
	/* If that fails the old pages still tell the truth: their values turn stale. */
	if (view_outdated(device->view))
		device_remap_locked(device);
	view = view_get(device->view);
	pthread_mutex_unlock(&device->host->lock);
	return view;
}

struct asicmon_device *asicmon_device_ref(struct asicmon_device *device)
{
	refcount_get(&device->references);
	return device;
}

void asicmon_device_unref(struct asicmon_device *device)
{
	if (!device || !refcount_put(&device->references))
		return;
	view_put(device->view);
	host_put(device->host);
	free(device);
}

const char *asicmon_device_id(const struct asicmon_device *device)
{
	return device->origin.id;
}
