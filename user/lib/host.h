/* SPDX-License-Identifier: MIT */
/* The objects behind the public header, for the library's own files. */
#ifndef LIB_HOST_H
#define LIB_HOST_H

#include <asicmon.h>
#include <pthread.h>
#include <sys/queue.h>

#include "view.h"

#define SECTION_KINDS 2

/* Sections that this process writes. Changes are made under the host's lock. */
struct local_device {
	LIST_ENTRY(local_device) link;
	char id[ASICMON_ID_SIZE];
	struct section *sections[SECTION_KINDS];
};

/* Where a device's sections are found. */
struct origin {
	char id[ASICMON_ID_SIZE];
	uint64_t handle; /* in the module, or 0 */
	uint64_t stand_in; /* differs for each stand-in section of this id, or 0 */
};

struct origin_list {
	struct origin *items;
	size_t count;
	size_t capacity;
};

struct asicmon {
	atomic_uint references;
	int64_t clock_offset_ns;
	bool use_module;
	char *run_dir; /* NULL: the stand-ins are the local devices */
	uint64_t keep_gone_ns; /* how long a removed device stays listed */

	pthread_mutex_t lock; /* guards the rest, and each device's origin */
	struct module_link *module;
	LIST_HEAD(, local_device) local_devices;
	struct asicmon_device **devices; /* by id */
	size_t device_count;
};

struct asicmon_device {
	atomic_uint references;
	struct asicmon *host;
	struct origin origin;
	uint64_t missing_since_ns;
	struct view *_Atomic view; /* replaced under the host's lock */
};

int host_new(const char *run_dir, bool use_module, struct asicmon **host);
struct asicmon *host_get(struct asicmon *host);
void host_put(struct asicmon *host);
/* NULL while the module is not loaded. Once there, it lasts as long as the host. */
struct module_link *host_module_locked(struct asicmon *host);

int origin_list_add(struct origin_list *list, const char *id, uint64_t handle, uint64_t stand_in);

int device_new_locked(struct asicmon *host, const struct origin *origin,
		      struct asicmon_device **device);
int device_remap_locked(struct asicmon_device *device);
/* A reference to the newest view that can be had. */
struct view *device_get_view(struct asicmon_device *device);

#endif
