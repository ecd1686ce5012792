// SPDX-License-Identifier: MIT
#include "host.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "module.h"
#include "run_dir.h"

int host_new(const char *run_dir, bool use_module, struct asicmon **host)
{
	struct asicmon *created = calloc(1, sizeof(*created));

	if (!created)
		return -ENOMEM;
	created->run_dir = run_dir ? strdup(run_dir) : NULL;
	if (run_dir && !created->run_dir) {
		free(created);
		return -ENOMEM;
	}
	created->references = 1;
	created->use_module = use_module;
	created->clock_offset_ns = clock_namespace_offset_ns();
	pthread_mutex_init(&created->lock, NULL);
	*host = created;
	return 0;
}

struct asicmon *host_get(struct asicmon *host)
{
	refcount_get(&host->references);
	return host;
}

void host_put(struct asicmon *host)
{
	if (!host || !refcount_put(&host->references))
		return;
	module_close(host->module);
	pthread_mutex_destroy(&host->lock);
	free(host->run_dir);
	free(host);
}

struct module_link *host_module_locked(struct asicmon *host)
{
	if (host->use_module && !host->module)
		host->module = module_open();
	return host->module;
}

int asicmon_open(const char *run_dir, struct asicmon **host)
{
	return host_new(run_dir ?: run_dir_default(), true, host);
}

void asicmon_close(struct asicmon *host)
{
	if (!host)
		return;
	/* Each device holds the host, so the list has to let go of them first. */
	for (size_t i = 0; i < host->device_count; i++)
		asicmon_device_unref(host->devices[i]);
	free(host->devices);
	host_put(host);
}

bool asicmon_module_loaded(struct asicmon *host)
{
	bool loaded;

	pthread_mutex_lock(&host->lock);
	loaded = host_module_locked(host) != NULL;
	pthread_mutex_unlock(&host->lock);
	return loaded;
}

static bool published_in_module(struct asicmon_device *device)
{
	struct view *view = device_get_view(device);
	const struct section *agent = view->sources[LAYER_AGENT].section;
	bool live = agent && !view->sources[LAYER_STAND_IN].section &&
		    section_state(agent) == ASICMON_SECTION_LIVE;

	view_put(view);
	return live;
}

bool asicmon_agent_running(struct asicmon *host)
{
	struct asicmon_device **devices;
	bool running = false;
	int count;

	if (host->run_dir && run_dir_has_agent(host->run_dir))
		return true;
	/* A container may have the character device but not the run directory. */
	if (!asicmon_module_loaded(host))
		return false;
	count = asicmon_list(host, &devices);
	if (count < 0)
		return false;
	for (int i = 0; i < count && !running; i++)
		running = published_in_module(devices[i]);
	asicmon_list_free(devices);
	return running;
}
