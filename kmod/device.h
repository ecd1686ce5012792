/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lock order:
 *
 *   the driver core's device lock
 *     asicmon_registry_lock
 *       asicmon_device.lock
 *         the ledger's lock
 *           the event lock, a tile's lock, a lease's map_lock
 *         the lock of mappable sections
 *
 * The last two nest inside mmap_lock too, and user memory is touched under none of
 * them. A provider's operations run under none of them either, but for window_page
 * under map_lock. The locks around those operations are described in scrub.c.
 */
#ifndef ASICMON_DEVICE_H
#define ASICMON_DEVICE_H

#include <linux/kref.h>
#include <linux/mutex.h>

#include "section.h"

struct asicmon_client;
struct asicmon_pcie;
struct asicmon_provider;
struct asicmon_stock;
struct asicmon_tile;
struct device;

/* Who may say that the hardware failed. */
enum asicmon_failure {
	ASICMON_FAILURE_PROVIDER,
	ASICMON_FAILURE_BUS,
};

/*
 * One attachment of a device. It dies in asicmon_device_remove() and is freed
 * with its last reference. Its kind and its tiles never change: when a provider
 * takes over a watched device, or leaves one, a new attachment replaces the old.
 */
struct asicmon_device {
	struct kref ref;
	/* NULL for a software device. */
	struct device *dev;
	u32 tile_count;
	struct asicmon_stock *stock;
	/* Both NULL unless it is cooperating. */
	struct asicmon_tile *tiles;
	struct asicmon_provider *provider;
	/* Both 0 unless it has a clock of its own. */
	u32 clock_hz;
	u32 clock_bits;
	/* NULL off the PCI bus. */
	struct asicmon_pcie *pcie;

	/* Under asicmon_registry_lock. */
	struct hlist_node by_id;
	/* It stays listed, with or without a provider, until it leaves its bus. */
	bool watched;
	/* The children that the agent listed, which leave with it. */
	struct list_head children;
	struct list_head sibling;

	/* Guards the rest, and the sections' contents. Handle and id are fixed once added. */
	struct mutex lock;
	struct asicmon_device_info info;
	unsigned long failures;
	/* The agent's verdict, and the open file that gave it. */
	enum asicmon_health verdict;
	struct asicmon_client *judge;
	/* Its own and its tiles' reported faults, as of the last event about them. */
	u64 announced_faults;
	/* A dead device has no sections. */
	bool dead;
	struct asicmon_section *kernel;
	struct asicmon_section *agent;
	/* Of the agent section, unless that is orphaned. */
	struct asicmon_client *publisher;
};

extern struct mutex asicmon_registry_lock;

struct asicmon_device *asicmon_device_new(struct device *dev, const char *id, const char *driver,
					  const struct asicmon_layout *own);
void asicmon_device_put(struct asicmon_device *adev);
int asicmon_device_add(struct asicmon_device *adev);
void asicmon_device_remove(struct asicmon_device *adev);
struct asicmon_device *asicmon_device_lookup(const char *id);

/* These return a live device, locked and referenced, or NULL. */
struct asicmon_device *asicmon_device_acquire(u64 handle);
struct asicmon_device *asicmon_device_acquire_next(u64 *handle);
void asicmon_device_release(struct asicmon_device *adev);
u64 asicmon_device_handle_of(const char *id);

u32 asicmon_device_generation(void);
void asicmon_device_replace_agent(struct asicmon_device *adev, struct asicmon_section *section);
void asicmon_device_changed(struct asicmon_device *adev);
void asicmon_device_set_flags(struct asicmon_device *adev, u32 mask, u32 flags);
void asicmon_device_set_failed(struct asicmon_device *adev, enum asicmon_failure who, bool failed);
bool asicmon_is_printable(const char *text, size_t size);

#endif
