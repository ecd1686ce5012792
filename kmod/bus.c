// SPDX-License-Identifier: GPL-2.0-only
/* Follows devices whose drivers know nothing of us, as they come, bind and go. */
#include <linux/pci.h>
#include <linux/platform_device.h>

#include "bus.h"
#include "device.h"
#include "log.h"

#define BASE_CLASS_ACCELERATOR 0x12

static bool is_accelerator(struct device *dev)
{
	return dev_is_pci(dev) && (to_pci_dev(dev)->class >> 16 == BASE_CLASS_ACCELERATOR ||
				   to_pci_dev(dev)->class >> 8 == PCI_CLASS_DISPLAY_3D);
}

/* Another bus may have a device of the same name. */
static struct asicmon_device *lookup(struct device *dev)
{
	struct asicmon_device *adev = asicmon_device_lookup(dev_name(dev));

	return adev && adev->dev == dev ? adev : NULL;
}

static int watch(struct device *dev, const char *driver)
{
	static const struct asicmon_layout one_tile = { .tile_count = 1 };
	struct asicmon_device *adev = lookup(dev);
	int err;

	if (!adev) {
		adev = asicmon_device_new(dev, dev_name(dev), driver, &one_tile);
		if (IS_ERR(adev))
			return PTR_ERR(adev);
		err = asicmon_device_add(adev);
		if (err) {
			asicmon_device_put(adev);
			return err;
		}
	}
	adev->watched = true;
	return 0;
}

static void watch_or_warn(struct device *dev, const char *driver)
{
	int err = watch(dev, driver);

	if (err)
		asicmon_log(WARNING, "cannot watch %s: %pe\n", dev_name(dev), ERR_PTR(err));
}

static void set_driver(struct asicmon_device *adev, const char *driver)
{
	if (!adev || adev->provider)
		return;
	mutex_lock(&adev->lock);
	if (strncmp(adev->info.driver, driver, sizeof(adev->info.driver) - 1)) {
		strscpy_pad(adev->info.driver, driver, sizeof(adev->info.driver));
		asicmon_device_changed(adev);
	}
	mutex_unlock(&adev->lock);
}

static void unwatch(struct asicmon_device *adev)
{
	if (!adev)
		return;
	adev->watched = false;
	if (!adev->provider)
		asicmon_device_remove(adev);
}

static int bus_changed(struct notifier_block *block, unsigned long action, void *data)
{
	struct device *dev = data;

	mutex_lock(&asicmon_registry_lock);
	switch (action) {
	case BUS_NOTIFY_ADD_DEVICE:
		if (is_accelerator(dev))
			watch_or_warn(dev, "");
		break;
	case BUS_NOTIFY_BOUND_DRIVER:
		set_driver(lookup(dev), dev->driver->name);
		break;
	case BUS_NOTIFY_UNBOUND_DRIVER:
	case BUS_NOTIFY_DRIVER_NOT_BOUND:
		set_driver(lookup(dev), "");
		break;
	case BUS_NOTIFY_DEL_DEVICE:
	case BUS_NOTIFY_REMOVED_DEVICE:
		unwatch(lookup(dev));
		break;
	}
	mutex_unlock(&asicmon_registry_lock);
	return NOTIFY_DONE;
}

static struct notifier_block pci_notifier = { .notifier_call = bus_changed };
static struct notifier_block platform_notifier = { .notifier_call = bus_changed };

static bool still_on_bus(struct device *dev)
{
	struct device *found = bus_find_device_by_name(dev->bus, NULL, dev_name(dev));

	put_device(found);
	return found == dev;
}

/*
 * The device may be leaving. BUS_NOTIFY_REMOVED_DEVICE comes after it is off the
 * bus's list, so if it is still there under the registry lock, that notification
 * is yet to come and will undo this. Likewise a later one corrects the driver.
 * The device's lock is not taken, since a probe may hold it for long.
 */
static int adopt(struct device *dev, u64 *handle)
{
	struct device_driver *driver;
	int err = -ENODEV;

	mutex_lock(&asicmon_registry_lock);
	driver = READ_ONCE(dev->driver);
	if (still_on_bus(dev))
		err = watch(dev, driver ? driver->name : "");
	if (!err)
		*handle = lookup(dev)->info.handle;
	mutex_unlock(&asicmon_registry_lock);
	return err;
}

int asicmon_bus_adopt(struct asicmon_device_adopt *args)
{
	struct device *dev;
	int err;

	if (args->flags)
		return -EOPNOTSUPP;
	if (!asicmon_is_printable(args->bus, sizeof(args->bus)) ||
	    !asicmon_is_printable(args->name, sizeof(args->name)))
		return -EINVAL;
	if (!strcmp(args->bus, "pci"))
		dev = bus_find_device_by_name(&pci_bus_type, NULL, args->name);
	else if (!strcmp(args->bus, "platform"))
		dev = bus_find_device_by_name(&platform_bus_type, NULL, args->name);
	else
		return -EINVAL;
	if (!dev)
		return -ENODEV;

	err = adopt(dev, &args->out_handle);
	put_device(dev);
	return err;
}

/* Adds a cooperating device, in the place of a watched one for the same hardware. */
int asicmon_bus_take_over(struct asicmon_device *adev)
{
	struct asicmon_device *old;
	int err;

	mutex_lock(&asicmon_registry_lock);
	old = adev->dev ? lookup(adev->dev) : NULL;
	if (old && !old->provider) {
		asicmon_device_remove(old);
		adev->watched = true;
	}
	err = asicmon_device_add(adev);
	if (err && adev->watched)
		watch_or_warn(adev->dev, adev->info.driver);
	mutex_unlock(&asicmon_registry_lock);
	return err;
}

/* Removes a cooperating device, and goes back to watching its hardware if we did before. */
void asicmon_bus_hand_back(struct asicmon_device *adev)
{
	kref_get(&adev->ref);
	mutex_lock(&asicmon_registry_lock);
	asicmon_device_remove(adev);
	adev->provider = NULL;
	if (adev->watched)
		watch_or_warn(adev->dev, adev->info.driver);
	mutex_unlock(&asicmon_registry_lock);
	asicmon_device_put(adev);
}

static int __init adopt_if_accelerator(struct device *dev, void *unused)
{
	u64 handle;
	int err = is_accelerator(dev) ? adopt(dev, &handle) : 0;

	return err == -ENODEV ? 0 : err;
}

/* Listens before it scans, so that no device falls in between. */
int __init asicmon_bus_init(void)
{
	int err;

	err = bus_register_notifier(&pci_bus_type, &pci_notifier);
	if (err)
		return err;
	err = bus_register_notifier(&platform_bus_type, &platform_notifier) ?:
	      bus_for_each_dev(&pci_bus_type, NULL, NULL, adopt_if_accelerator);
	if (err)
		asicmon_bus_exit();
	return err;
}

/* Providers hold the module, so only watched devices are left. */
void asicmon_bus_exit(void)
{
	struct asicmon_device *adev;
	u64 handle = 0;

	bus_unregister_notifier(&platform_bus_type, &platform_notifier);
	bus_unregister_notifier(&pci_bus_type, &pci_notifier);

	mutex_lock(&asicmon_registry_lock);
	while ((adev = asicmon_device_acquire_next(&handle))) {
		/* The registry's reference keeps it. */
		asicmon_device_release(adev);
		asicmon_device_remove(adev);
	}
	mutex_unlock(&asicmon_registry_lock);
}
