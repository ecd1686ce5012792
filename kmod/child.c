// SPDX-License-Identifier: GPL-2.0-only
/* Partitions of a device that only the agent can see, such as MIG instances. */
#include "child.h"
#include "device.h"

static bool is_listed_child(struct asicmon_device *adev)
{
	return !list_empty(&adev->sibling);
}

static struct asicmon_device *new_child(u64 parent_handle, const char *id,
					struct asicmon_device **parent)
{
	static const struct asicmon_layout one_tile = { .tile_count = 1 };
	struct asicmon_device *child;

	*parent = asicmon_device_acquire(parent_handle);
	if (!*parent)
		return ERR_PTR(-ENODEV);
	child = is_listed_child(*parent) ? ERR_PTR(-EINVAL) :
		asicmon_device_new(NULL, id, (*parent)->info.driver, &one_tile);
	if (!IS_ERR(child)) {
		const struct asicmon_device_info *info = &(*parent)->info;

		child->info.numa_node = info->numa_node;
		strscpy(child->info.parent, info->id, sizeof(child->info.parent));
		strscpy(child->info.pcie_switch, info->pcie_switch, sizeof(info->pcie_switch));
	}
	/* The registry's lock keeps it. */
	asicmon_device_release(*parent);
	return child;
}

static struct asicmon_device *find_child(const struct asicmon_device_child *args)
{
	struct asicmon_device *child = asicmon_device_lookup(args->id);

	if (child && is_listed_child(child) &&
	    asicmon_device_lookup(child->info.parent)->info.handle == args->parent)
		return child;
	return NULL;
}

static int add(struct asicmon_device_child *args)
{
	struct asicmon_device *parent, *child = find_child(args);
	int err;

	if (!child) {
		child = new_child(args->parent, args->id, &parent);
		if (IS_ERR(child))
			return PTR_ERR(child);
		err = asicmon_device_add(child);
		if (err) {
			asicmon_device_put(child);
			return err;
		}
		list_add_tail(&child->sibling, &parent->children);
	}
	args->out_handle = child->info.handle;
	return 0;
}

static int check(const struct asicmon_device_child *args)
{
	if (args->flags)
		return -EOPNOTSUPP;
	return asicmon_is_printable(args->id, sizeof(args->id)) ? 0 : -EINVAL;
}

int asicmon_child_add(struct asicmon_device_child *args)
{
	int err = check(args);

	if (err)
		return err;
	mutex_lock(&asicmon_registry_lock);
	err = add(args);
	mutex_unlock(&asicmon_registry_lock);
	return err;
}

int asicmon_child_remove(const struct asicmon_device_child *args)
{
	struct asicmon_device *child;
	int err = check(args);

	if (err)
		return err;
	mutex_lock(&asicmon_registry_lock);
	child = find_child(args);
	if (child)
		asicmon_device_remove(child);
	mutex_unlock(&asicmon_registry_lock);
	return child ? 0 : -ENODEV;
}
