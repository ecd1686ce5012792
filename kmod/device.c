// SPDX-License-Identifier: GPL-2.0-only
/* The registry of devices, and their lifetime. */
#include <linux/device.h>
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/pci.h>
#include <linux/slab.h>
#include <linux/stringhash.h>
#include <linux/xarray.h>

#include "device.h"
#include "event.h"
#include "metric.h"
#include "pcie.h"
#include "stock.h"

static bool await_verdict;
module_param(await_verdict, bool, 0644);
MODULE_PARM_DESC(await_verdict, "Lease no new device until the agent has judged it (default N)");

/* Serialises arrivals and departures. Lookups by handle need only the xarray's lock. */
DEFINE_MUTEX(asicmon_registry_lock);
static DEFINE_XARRAY(by_handle);
static DEFINE_HASHTABLE(by_id, 8);
static unsigned long last_handle;
static atomic_t generation;

/* True for printable ASCII that ends within @size bytes. */
bool asicmon_is_printable(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (text[i] < ' ' || text[i] > '~')
			return !text[i];
	return false;
}

/* A PCI device's row opens with the PCIe metrics; @own follows. */
static int create_kernel_section(struct asicmon_device *adev, const struct asicmon_layout *own)
{
	u32 pcie_count = adev->pcie ? ASICMON_PCIE_METRIC_COUNT : 0;
	u32 own_count = own->metric_count + own->tile_metric_count;
	struct asicmon_layout layout = *own;
	struct asicmon_metric_desc *descs;
	int err;

	descs = kcalloc(pcie_count + own_count, sizeof(*descs), GFP_KERNEL);
	if (!descs)
		return -ENOMEM;
	if (adev->pcie)
		asicmon_pcie_describe(descs);
	for (u32 i = 0; i < own_count; i++)
		descs[pcie_count + i] = own->descs[i];
	layout.descs = descs;
	layout.metric_count += pcie_count;

	err = asicmon_metric_check_layout(&layout, NULL);
	if (!err) {
		adev->kernel = asicmon_section_new(ASICMON_SECTION_KERNEL, &layout);
		if (!adev->kernel)
			err = -ENOMEM;
	}
	kfree(descs);
	return err;
}

/* The device is not visible until asicmon_device_add(). */
struct asicmon_device *asicmon_device_new(struct device *dev, const char *id, const char *driver,
					  const struct asicmon_layout *own)
{
	struct asicmon_device *adev;
	int err = -ENOMEM;

	if (!id[0] || !asicmon_is_printable(id, ASICMON_ID_SIZE))
		return ERR_PTR(-EINVAL);

	adev = kzalloc(sizeof(*adev), GFP_KERNEL);
	if (!adev)
		return ERR_PTR(-ENOMEM);
	kref_init(&adev->ref);
	mutex_init(&adev->lock);
	adev->dev = get_device(dev);
	adev->tile_count = own->tile_count;
	INIT_LIST_HEAD(&adev->children);
	INIT_LIST_HEAD(&adev->sibling);
	adev->stock = asicmon_stock_new(adev);
	if (!adev->stock)
		goto err_put;

	adev->info.flags = READ_ONCE(await_verdict) ? ASICMON_DEVICE_UNVERIFIED : 0;
	strscpy(adev->info.id, id, sizeof(adev->info.id));
	strscpy(adev->info.driver, driver, sizeof(adev->info.driver));
	adev->info.numa_node = dev ? dev_to_node(dev) : NUMA_NO_NODE;
	if (dev && dev->bus)
		strscpy(adev->info.bus, dev->bus->name, sizeof(adev->info.bus));
	if (dev && dev_is_pci(dev)) {
		adev->pcie = asicmon_pcie_new(adev);
		if (!adev->pcie)
			goto err_put;
	}

	err = create_kernel_section(adev, own);
	if (err)
		goto err_put;
	return adev;

err_put:
	asicmon_device_put(adev);
	return ERR_PTR(err);
}

static void free_device(struct kref *ref)
{
	struct asicmon_device *adev = container_of(ref, struct asicmon_device, ref);

	/* Only a device that was never added still has its section. */
	asicmon_section_retire(adev->kernel, ASICMON_SECTION_GONE);
	kfree(adev->pcie);
	kvfree(adev->tiles);
	kvfree(adev->stock);
	put_device(adev->dev);
	mutex_destroy(&adev->lock);
	kfree(adev);
}

void asicmon_device_put(struct asicmon_device *adev)
{
	kref_put(&adev->ref, free_device);
}

static u32 hash_id(const char *id)
{
	return full_name_hash(NULL, id, strlen(id));
}

struct asicmon_device *asicmon_device_lookup(const char *id)
{
	struct asicmon_device *adev;

	lockdep_assert_held(&asicmon_registry_lock);
	hash_for_each_possible(by_id, adev, by_id, hash_id(id))
		if (!strcmp(adev->info.id, id))
			return adev;
	return NULL;
}

/* On success the registry takes over the caller's reference. */
int asicmon_device_add(struct asicmon_device *adev)
{
	int err;

	if (asicmon_device_lookup(adev->info.id))
		return -EEXIST;
	err = xa_reserve(&by_handle, last_handle + 1, GFP_KERNEL);
	if (err)
		return err;
	if (adev->pcie)
		asicmon_pcie_start(adev->pcie);

	/* Holding the lock makes this the device's first event. */
	mutex_lock(&adev->lock);
	adev->info.handle = ++last_handle;
	asicmon_section_write_info(adev->kernel, &adev->info);
	asicmon_stock_attach(adev->stock);
	xa_store(&by_handle, last_handle, adev, GFP_KERNEL);
	hash_add(by_id, &adev->by_id, hash_id(adev->info.id));
	atomic_inc(&generation);
	asicmon_event_send(adev, ASICMON_CMD_DEVICE_ADD_NTF);
	mutex_unlock(&adev->lock);
	return 0;
}

/* Drops the registry's reference. It never waits for user space. */
void asicmon_device_remove(struct asicmon_device *adev)
{
	lockdep_assert_held(&asicmon_registry_lock);
	while (!list_empty(&adev->children))
		asicmon_device_remove(list_first_entry(&adev->children, typeof(*adev), sibling));
	list_del_init(&adev->sibling);
	asicmon_stock_detach(adev->stock);
	xa_erase(&by_handle, adev->info.handle);
	hash_del(&adev->by_id);
	atomic_inc(&generation);
	if (adev->pcie)
		asicmon_pcie_stop(adev->pcie);

	mutex_lock(&adev->lock);
	adev->dead = true;
	asicmon_section_set_state(adev->kernel, ASICMON_SECTION_GONE);
	asicmon_section_retire(adev->agent, ASICMON_SECTION_GONE);
	adev->agent = NULL;
	asicmon_event_send(adev, ASICMON_CMD_DEVICE_DEL_NTF);
	asicmon_section_retire(adev->kernel, ASICMON_SECTION_GONE);
	adev->kernel = NULL;
	mutex_unlock(&adev->lock);

	asicmon_device_put(adev);
}

void asicmon_device_release(struct asicmon_device *adev)
{
	mutex_unlock(&adev->lock);
	asicmon_device_put(adev);
}

static struct asicmon_device *acquire_between(u64 first, u64 last)
{
	struct asicmon_device *adev;
	unsigned long index = first;

	if (index != first)
		return NULL;
	for (;;) {
		xa_lock(&by_handle);
		adev = xa_find(&by_handle, &index, last, XA_PRESENT);
		if (adev)
			kref_get(&adev->ref);
		xa_unlock(&by_handle);
		if (!adev)
			return NULL;

		mutex_lock(&adev->lock);
		if (!adev->dead)
			return adev;
		/* It left the xarray before it died, so the next search passes it. */
		asicmon_device_release(adev);
	}
}

struct asicmon_device *asicmon_device_acquire(u64 handle)
{
	return acquire_between(handle, handle);
}

/* Finds the first device at or after *@handle, and stores its handle there. */
struct asicmon_device *asicmon_device_acquire_next(u64 *handle)
{
	struct asicmon_device *adev = acquire_between(*handle, ULONG_MAX);

	if (adev)
		*handle = adev->info.handle;
	return adev;
}

/* 0, which is never a handle, if there is no such device. */
u64 asicmon_device_handle_of(const char *id)
{
	struct asicmon_device *adev;
	u64 handle;

	mutex_lock(&asicmon_registry_lock);
	adev = asicmon_device_lookup(id);
	handle = adev ? adev->info.handle : 0;
	mutex_unlock(&asicmon_registry_lock);
	return handle;
}

/* Changes whenever a device comes or goes, or gets a new agent section. */
u32 asicmon_device_generation(void)
{
	return atomic_read(&generation);
}

/* Shows readers what the caller changed in the info. */
void asicmon_device_changed(struct asicmon_device *adev)
{
	lockdep_assert_held(&adev->lock);
	asicmon_section_write_info(adev->kernel, &adev->info);
	asicmon_stock_sync(adev->stock);
	asicmon_event_send(adev, ASICMON_CMD_DEVICE_CHANGE_NTF);
}

void asicmon_device_replace_agent(struct asicmon_device *adev, struct asicmon_section *section)
{
	u32 *agent_generation = &adev->kernel->header->agent_generation;

	lockdep_assert_held(&adev->lock);
	WRITE_ONCE(*agent_generation, *agent_generation + 1 ?: 1);
	asicmon_section_retire(adev->agent, ASICMON_SECTION_REPLACED);
	adev->agent = section;
	atomic_inc(&generation);
	asicmon_event_send(adev, ASICMON_CMD_DEVICE_CHANGE_NTF);
}

/* Sets the flags in @mask, and brings the health up to date with them and the verdict. */
void asicmon_device_set_flags(struct asicmon_device *adev, u32 mask, u32 flags)
{
	u32 health;

	lockdep_assert_held(&adev->lock);
	flags |= adev->info.flags & ~mask;
	health = flags & ASICMON_DEVICE_FAILED ? ASICMON_HEALTH_FAILED : adev->verdict;
	if (flags != adev->info.flags || health != adev->info.health) {
		adev->info.flags = flags;
		adev->info.health = health;
		asicmon_device_changed(adev);
	}
}

void asicmon_device_set_failed(struct asicmon_device *adev, enum asicmon_failure who, bool failed)
{
	__assign_bit(who, &adev->failures, failed);
	asicmon_device_set_flags(adev, ASICMON_DEVICE_FAILED,
				 adev->failures ? ASICMON_DEVICE_FAILED : 0);
}
