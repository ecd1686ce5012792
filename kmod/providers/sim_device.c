// SPDX-License-Identifier: GPL-2.0-only
/* A software accelerator, whose devices come and go through /sys/kernel/asicmon_sim. */
#include <asicmon/provider.h>
#include <linux/debugfs.h>
#include <linux/kobject.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#include "sim.h"

#define MAX_DEVICES 4096

static unsigned int initial_devices = 1;
module_param_named(devices, initial_devices, uint, 0444);
MODULE_PARM_DESC(devices, "Devices to make at load (default 1)");

static unsigned int default_tiles = 4;
module_param_named(tiles, default_tiles, uint, 0444);
MODULE_PARM_DESC(tiles, "Tiles in a device, unless it is added with a count (default 4)");

/* Serialises adding and removing. */
static DEFINE_MUTEX(devices_lock);
static DEFINE_XARRAY(devices);
static struct dentry *debugfs_dir;
static struct kobject *sysfs_dir;
struct workqueue_struct *asicmon_sim_engines;

enum { MEMORY_USED, MEMORY_TOTAL, JOBS_COMPLETED, JOBS_FAILED, TEMPERATURE };

/* A device has the sums of its tiles' values, and the highest of their temperatures. */
static const struct asicmon_metric_desc metrics[] = {
	[MEMORY_USED] = { .name = "memory_used", .unit = "bytes" },
	[MEMORY_TOTAL] = { .name = "memory_total", .unit = "bytes" },
	[JOBS_COMPLETED] = { .name = "jobs_completed", .unit = "count",
			     .flags = ASICMON_METRIC_COUNTER },
	[JOBS_FAILED] = { .name = "jobs_failed", .unit = "count",
			  .flags = ASICMON_METRIC_COUNTER },
	[TEMPERATURE] = { .name = "temperature", .unit = "celsius" },
};

static void sum_tiles(struct sim_tile *tiles, u32 count, struct asicmon_record *records)
{
	s64 used = 0, completed = 0, failed = 0;

	for (u32 i = 0; i < count; i++) {
		used += max(READ_ONCE(tiles[i].memory_used), READ_ONCE(tiles[i].window_used));
		completed += atomic64_read(&tiles[i].jobs_completed);
		failed += atomic64_read(&tiles[i].jobs_failed);
		asicmon_sim_read_heat(&tiles[i], &records[TEMPERATURE]);
	}
	asicmon_record_set(&records[MEMORY_USED], used);
	asicmon_record_set(&records[MEMORY_TOTAL], (s64)count * ASICMON_SIM_TILE_MEMORY);
	asicmon_record_set(&records[JOBS_COMPLETED], completed);
	asicmon_record_set(&records[JOBS_FAILED], failed);
}

static int sample(void *priv, struct asicmon_record *records)
{
	struct sim_device *sim = priv;

	sum_tiles(sim->tiles, sim->tile_count, records);
	asicmon_sim_add_leak(sim, &records[MEMORY_USED]);
	return 0;
}

static int sample_tile(void *priv, unsigned int tile, struct asicmon_record *records)
{
	struct sim_device *sim = priv;

	sum_tiles(&sim->tiles[tile], 1, records);
	return 0;
}

static const struct asicmon_provider_ops provider_ops = {
	.sample = sample,
	.sample_tile = sample_tile,
	.stop_tile = asicmon_sim_stop_tile,
	.scrub_tile = asicmon_sim_scrub_tile,
	.window_page = asicmon_sim_window_page,
	.reset = asicmon_sim_reset,
	.test_tile = asicmon_sim_test_tile,
	.read_clock = asicmon_sim_read_clock,
};

static long run_job(struct file *file, unsigned int command, unsigned long address)
{
	struct sim_device *sim = file->private_data;
	void __user *user = (void __user *)address;
	struct asicmon_job_run run;
	int err;

	if (command != ASICMON_JOB_RUN)
		return -ENOTTY;
	if (copy_from_user(&run, user, sizeof(run)))
		return -EFAULT;
	if (run.tile >= sim->tile_count)
		return -EINVAL;
	err = asicmon_sim_tile_run(&sim->tiles[run.tile], &run);
	if (!err && copy_to_user(user, &run, sizeof(run)))
		return -EFAULT;
	return err;
}

static const struct file_operations job_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.unlocked_ioctl = run_job,
};

static void free_device(struct sim_device *sim)
{
	for (u32 i = 0; i < sim->tile_count; i++)
		asicmon_sim_tile_fini(&sim->tiles[i]);
	kvfree(sim);
}

static int add_device(unsigned int number, unsigned int tile_count)
{
	char id[ASICMON_ID_SIZE];
	struct asicmon_provider_info info = {
		.id = id,
		.driver = KBUILD_MODNAME,
		.tile_count = tile_count,
		.metrics = metrics,
		.metric_count = ARRAY_SIZE(metrics),
		.tile_metrics = metrics,
		.tile_metric_count = ARRAY_SIZE(metrics),
		.ops = &provider_ops,
		.window_size = SIM_WINDOW_SIZE,
		.clock_hz = SIM_CLOCK_HZ,
		.clock_bits = SIM_CLOCK_BITS,
	};
	struct asicmon_device *adev;
	struct sim_device *sim;
	int err;

	if (number >= MAX_DEVICES || !tile_count || tile_count > ASICMON_MAX_TILES)
		return -ERANGE;
	sim = kvzalloc(struct_size(sim, tiles, tile_count), GFP_KERNEL);
	if (!sim)
		return -ENOMEM;
	spin_lock_init(&sim->inject_lock);
	sim->tile_count = tile_count;
	for (u32 i = 0; i < tile_count; i++)
		asicmon_sim_tile_init(&sim->tiles[i], sim);

	err = xa_insert(&devices, number, sim, GFP_KERNEL);
	if (err) {
		free_device(sim);
		return err == -EBUSY ? -EEXIST : err;
	}

	snprintf(id, sizeof(id), "sim%u", number);
	info.priv = sim;
	adev = asicmon_device_register(&info);
	if (IS_ERR(adev)) {
		free_device(xa_erase(&devices, number));
		return PTR_ERR(adev);
	}
	/* A tile may have a holder already. */
	smp_store_release(&sim->adev, adev);
	sim->file = debugfs_create_file(id, 0600, debugfs_dir, sim, &job_fops);
	return 0;
}

static int remove_device(unsigned int number)
{
	struct sim_device *sim = xa_erase(&devices, number);

	if (!sim)
		return -ENODEV;
	/* Removing the file waits for the jobs in progress, which this cuts short. */
	WRITE_ONCE(sim->leaving, true);
	debugfs_remove(sim->file);
	asicmon_device_unregister(sim->adev);
	free_device(sim);
	return 0;
}

static bool parse_name(const char *name, unsigned int *number)
{
	return str_has_prefix(name, "sim") && !kstrtouint(name + strlen("sim"), 10, number);
}

/* Takes "simN" or "simN TILES". */
static ssize_t add_store(struct kobject *kobj, struct kobj_attribute *attr, const char *text,
			 size_t length)
{
	unsigned int number, tile_count = default_tiles;
	char line[32], *rest;
	int err;

	if (strscpy(line, text, sizeof(line)) < 0)
		return -EINVAL;
	rest = strim(line);
	if (!parse_name(strsep(&rest, " \t"), &number) ||
	    (rest && kstrtouint(skip_spaces(rest), 10, &tile_count)))
		return -EINVAL;

	mutex_lock(&devices_lock);
	err = add_device(number, tile_count);
	mutex_unlock(&devices_lock);
	return err ?: length;
}

static ssize_t remove_store(struct kobject *kobj, struct kobj_attribute *attr, const char *text,
			    size_t length)
{
	unsigned int number;
	int err;

	if (!parse_name(text, &number))
		return -EINVAL;

	mutex_lock(&devices_lock);
	err = remove_device(number);
	mutex_unlock(&devices_lock);
	return err ?: length;
}

/* Takes "simN[/TILE] WORD [NUMBER]". */
static ssize_t inject_store(struct kobject *kobj, struct kobj_attribute *attr, const char *text,
			    size_t length)
{
	char line[64], *rest, *target, *word;
	int tile = ASICMON_ALL_TILES, err;
	struct sim_device *sim;
	unsigned int number;

	if (strscpy(line, text, sizeof(line)) < 0)
		return -EINVAL;
	rest = strim(line);
	target = strsep(&rest, " \t");
	if (!rest || !parse_name(strsep(&target, "/"), &number) ||
	    (target && (kstrtoint(target, 10, &tile) || tile < 0)))
		return -EINVAL;
	rest = skip_spaces(rest);
	word = strsep(&rest, " \t");

	mutex_lock(&devices_lock);
	sim = xa_load(&devices, number);
	if (sim && tile < (int)sim->tile_count)
		err = asicmon_sim_inject(sim, tile, word, rest ? skip_spaces(rest) : NULL);
	else
		err = -ENODEV;
	mutex_unlock(&devices_lock);
	return err ?: length;
}

static struct kobj_attribute inject_attribute = __ATTR_WO(inject);
static struct kobj_attribute add_attribute = __ATTR_WO(add);
static struct kobj_attribute remove_attribute = __ATTR_WO(remove);

static struct attribute *control_attributes[] = {
	&add_attribute.attr,
	&remove_attribute.attr,
	&inject_attribute.attr,
	NULL,
};

static const struct attribute_group control_group = { .attrs = control_attributes };

static void remove_everything(void)
{
	struct sim_device *sim;
	unsigned long number;

	/* This waits for writers of the control files. */
	kobject_del(sysfs_dir);
	kobject_put(sysfs_dir);
	xa_for_each(&devices, number, sim)
		remove_device(number);
	debugfs_remove(debugfs_dir);
	destroy_workqueue(asicmon_sim_engines);
}

static int __init sim_init(void)
{
	int err = 0;

	if (initial_devices > MAX_DEVICES || !default_tiles || default_tiles > ASICMON_MAX_TILES) {
		pr_err("%s: devices must be 0 to %d, and tiles 1 to %d\n", KBUILD_MODNAME,
		       MAX_DEVICES, ASICMON_MAX_TILES);
		return -ERANGE;
	}
	/* A holder can keep an engine running for ever, which a shared queue must not bear. */
	asicmon_sim_engines = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (!asicmon_sim_engines)
		return -ENOMEM;
	sysfs_dir = kobject_create_and_add(KBUILD_MODNAME, kernel_kobj);
	if (!sysfs_dir) {
		destroy_workqueue(asicmon_sim_engines);
		return -ENOMEM;
	}
	debugfs_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);

	for (unsigned int number = 0; !err && number < initial_devices; number++)
		err = add_device(number, default_tiles);
	if (!err)
		err = sysfs_create_group(sysfs_dir, &control_group);
	if (err)
		remove_everything();
	return err;
}
module_init(sim_init);

static void __exit sim_exit(void)
{
	remove_everything();
}
module_exit(sim_exit);

MODULE_DESCRIPTION("Software accelerator for asicmon");
MODULE_LICENSE("GPL");
