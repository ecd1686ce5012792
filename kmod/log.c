// SPDX-License-Identifier: GPL-2.0-only
/* How much the module says. */
#include <linux/moduleparam.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "log.h"

int asicmon_log_level = LOGLEVEL_INFO;

static const char *const names[] = {
	[LOGLEVEL_ERR] = "error",
	[LOGLEVEL_WARNING] = "warning",
	[LOGLEVEL_INFO] = "info",
	[LOGLEVEL_DEBUG] = "debug",
};

static int set_level(const char *text, const struct kernel_param *param)
{
	for (int level = 0; level < ARRAY_SIZE(names); level++) {
		if (names[level] && sysfs_streq(text, names[level])) {
			WRITE_ONCE(asicmon_log_level, level);
			return 0;
		}
	}
	return -EINVAL;
}

static int get_level(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", names[READ_ONCE(asicmon_log_level)]);
}

static const struct kernel_param_ops level_ops = { .set = set_level, .get = get_level };
module_param_cb(log_level, &level_ops, NULL, 0644);
MODULE_PARM_DESC(log_level, "error, warning, info (the default) or debug");
