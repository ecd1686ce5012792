// SPDX-License-Identifier: MIT
/* Keeps the host's devices in step with what the module and the sampler offer. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "host.h"
#include "module.h"
#include "run_dir.h"

/* Bounds the memory that devices which come and go under new names can hold. */
#define MAX_GONE_LISTED 256

int origin_list_add(struct origin_list *list, const char *id, uint64_t handle, uint64_t stand_in)
{
	struct origin *origin;

	if (strlen(id) >= sizeof(origin->id))
		return 0;
	if (list->count == list->capacity) {
		size_t capacity = list->capacity * 2 + 16;
		struct origin *items = reallocarray(list->items, capacity, sizeof(*items));

		if (!items)
			return -ENOMEM;
		list->items = items;
		list->capacity = capacity;
	}
	origin = &list->items[list->count++];
	memcpy(origin->id, id, strlen(id) + 1);
	origin->handle = handle;
	origin->stand_in = stand_in;
	return 0;
}

static const char *numbered_suffix(const char *id, size_t *digits)
{
	const char *end = id + strlen(id), *start = end;

	while (start > id && start[-1] >= '0' && start[-1] <= '9')
		start--;
	*digits = end - start;
	return start;
}

/* sim2 comes before sim10. strverscmp() would misorder hexadecimal PCI addresses. */
static int compare_ids(const char *a, const char *b)
{
	size_t a_digits, b_digits;
	size_t a_stem = numbered_suffix(a, &a_digits) - a;
	size_t b_stem = numbered_suffix(b, &b_digits) - b;
	int order = memcmp(a, b, a_stem < b_stem ? a_stem : b_stem);

	if (order)
		return order;
	if (a_stem != b_stem)
		return a_stem < b_stem ? -1 : 1;
	if (a_digits != b_digits)
		return a_digits < b_digits ? -1 : 1;
	return strcmp(a + a_stem, b + b_stem);
}

static int compare_origins(const void *a, const void *b)
{
	return compare_ids(((const struct origin *)a)->id, ((const struct origin *)b)->id);
}

static void sort_and_join(struct origin_list *list)
{
	size_t kept = 0;

	if (!list->count)
		return;
	qsort(list->items, list->count, sizeof(*list->items), compare_origins);
	for (size_t i = 1; i < list->count; i++) {
		struct origin *last = &list->items[kept], *next = &list->items[i];

		if (strcmp(last->id, next->id) != 0) {
			list->items[++kept] = *next;
			continue;
		}
		last->handle = last->handle ?: next->handle;
		last->stand_in = last->stand_in ?: next->stand_in;
	}
	list->count = kept + 1;
}

static int gather_origins(struct asicmon *host, struct origin_list *list)
{
	struct module_link *module = host_module_locked(host);
	int err = module ? module_list(module, list) : 0;
	struct local_device *local;

	if (!err && host->run_dir)
		err = run_dir_list(host->run_dir, list);
	LIST_FOREACH(local, &host->local_devices, link) {
		uintptr_t stand_in = (uintptr_t)local->sections[ASICMON_SECTION_KERNEL];

		if (!err && stand_in)
			err = origin_list_add(list, local->id, 0, stand_in);
	}
	sort_and_join(list);
	return err;
}

struct merge {
	struct asicmon *host;
	struct asicmon_device **devices;
	size_t count;
	size_t gone_count;
	int err;
};

static void merge_new(struct merge *merge, const struct origin *origin)
{
	int err = device_new_locked(merge->host, origin, &merge->devices[merge->count]);

	/* One that left meanwhile, or one bad file, must not hide the rest. */
	if (!err)
		merge->count++;
	else if (err != -ENODEV && err != -ENOENT && err != -EPROTO)
		merge->err = err;
}

static void merge_missing(struct merge *merge, struct asicmon_device *device)
{
	uint64_t now = monotonic_ns();

	if (!device->missing_since_ns)
		device->missing_since_ns = now;
	if (view_gone(device->view) && now - device->missing_since_ns < merge->host->keep_gone_ns &&
	    merge->gone_count++ < MAX_GONE_LISTED)
		merge->devices[merge->count++] = device;
	else
		asicmon_device_unref(device);
}

static void merge_known(struct merge *merge, struct asicmon_device *device,
			const struct origin *origin)
{
	struct origin *known = &device->origin;

	/* The same id after a removal is another device. */
	if (view_gone(device->view)) {
		asicmon_device_unref(device);
		merge_new(merge, origin);
		return;
	}
	if (known->handle != origin->handle || known->stand_in != origin->stand_in) {
		known->handle = origin->handle;
		known->stand_in = origin->stand_in;
		device_remap_locked(device);
	}
	merge->devices[merge->count++] = device;
}

static int merge_origins(struct asicmon *host, const struct origin_list *list)
{
	struct merge merge = { .host = host };
	size_t known = 0, found = 0;

	merge.devices = calloc(host->device_count + list->count + 1, sizeof(void *));
	if (!merge.devices)
		return -ENOMEM;
	while (known < host->device_count || found < list->count) {
		int order = known == host->device_count ? 1 : -1;

		if (known < host->device_count && found < list->count)
			order = compare_ids(host->devices[known]->origin.id, list->items[found].id);
		if (order < 0)
			merge_missing(&merge, host->devices[known++]);
		else if (order > 0)
			merge_new(&merge, &list->items[found++]);
		else
			merge_known(&merge, host->devices[known++], &list->items[found++]);
	}
	free(host->devices);
	host->devices = merge.devices;
	host->device_count = merge.count;
	return merge.err;
}

static int copy_list(const struct asicmon *host, struct asicmon_device ***devices)
{
	struct asicmon_device **copy = calloc(host->device_count + 1, sizeof(void *));

	if (!copy)
		return -ENOMEM;
	for (size_t i = 0; i < host->device_count; i++)
		copy[i] = asicmon_device_ref(host->devices[i]);
	*devices = copy;
	return (int)host->device_count;
}

int asicmon_list(struct asicmon *host, struct asicmon_device ***devices)
{
	struct origin_list list = { 0 };
	int ret;

	*devices = NULL;
	pthread_mutex_lock(&host->lock);
	ret = gather_origins(host, &list);
	if (!ret)
		ret = merge_origins(host, &list);
	if (!ret)
		ret = copy_list(host, devices);
	pthread_mutex_unlock(&host->lock);
	free(list.items);
	return ret;
}

void asicmon_list_free(struct asicmon_device **devices)
{
	for (size_t i = 0; devices && devices[i]; i++)
		asicmon_device_unref(devices[i]);
	free(devices);
}

int asicmon_find(struct asicmon *host, const char *id, struct asicmon_device **device)
{
	struct asicmon_device **devices;
	int count = asicmon_list(host, &devices);

	*device = NULL;
	if (count < 0)
		return count;
	for (int i = 0; devices && devices[i] && !*device; i++) {
		if (!strcmp(devices[i]->origin.id, id))
			*device = asicmon_device_ref(devices[i]);
	}
	asicmon_list_free(devices);
	return *device ? 0 : -ENODEV;
}
