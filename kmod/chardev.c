// SPDX-License-Identifier: GPL-2.0-only
/* /dev/asicmon. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "agent.h"
#include "chardev.h"
#include "device.h"
#include "gate.h"
#include "health.h"
#include "ioctl.h"
#include "ledger.h"

static int chardev_mmap(struct file *file, struct vm_area_struct *vma)
{
	return asicmon_section_mmap(vma);
}

static int chardev_open(struct inode *inode, struct file *file)
{
	struct asicmon_client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);

	file->private_data = client;
	return client ? nonseekable_open(inode, file) : -ENOMEM;
}

static void resign(struct asicmon_client *client)
{
	struct asicmon_device *adev;

	for (u64 handle = 0; (adev = asicmon_device_acquire_next(&handle)); handle++) {
		asicmon_agent_resign(client, adev);
		asicmon_health_resign(client, adev);
		asicmon_gate_resign(client, adev);
		asicmon_device_release(adev);
	}
}

static int chardev_release(struct inode *inode, struct file *file)
{
	struct asicmon_client *client = file->private_data;

	if (client->has_duties)
		resign(client);
	kfree(client);
	return 0;
}

static const struct file_operations chardev_fops = {
	.owner = THIS_MODULE,
	.open = chardev_open,
	.release = chardev_release,
	.mmap = chardev_mmap,
	.poll = asicmon_ledger_poll,
	.unlocked_ioctl = asicmon_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice chardev = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "asicmon",
	.fops = &chardev_fops,
	.mode = 0666,
};

int __init asicmon_chardev_init(void)
{
	return misc_register(&chardev);
}

void asicmon_chardev_exit(void)
{
	misc_deregister(&chardev);
}
