// SPDX-License-Identifier: GPL-2.0-only
/* A vendor's driver, which knows asicmon only by its installed files. */
#include <asicmon/provider.h>
#include <linux/err.h>
#include <linux/module.h>

static struct asicmon_device *monitor;

static int outside_sample(void *priv, struct asicmon_record *records)
{
	asicmon_record_set(&records[0], 41500);
	return 0;
}

static int __init outside_init(void)
{
	static const struct asicmon_metric_desc metrics[] = {
		{ .name = "temperature", .unit = "celsius", .exponent = -3 },
	};
	static const struct asicmon_provider_ops ops = { .sample = outside_sample };
	const struct asicmon_provider_info info = {
		.id = "outside0", .driver = KBUILD_MODNAME, .tile_count = 2, .ops = &ops,
		.metrics = metrics, .metric_count = ARRAY_SIZE(metrics),
	};

	monitor = asicmon_device_register(&info);
	return PTR_ERR_OR_ZERO(monitor);
}

static void __exit outside_exit(void)
{
	asicmon_device_unregister(monitor);
}

module_init(outside_init);
module_exit(outside_exit);
MODULE_DESCRIPTION("A provider from outside asicmon's tree");
MODULE_LICENSE("GPL");
