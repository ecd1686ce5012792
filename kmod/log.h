/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_LOG_H
#define ASICMON_LOG_H

#include <linux/printk.h>

extern int asicmon_log_level;

/* @level is ERR, WARNING, INFO or DEBUG. Users can cause messages, so they are rate limited. */
#define asicmon_log(level, format, ...) do {						\
	if (LOGLEVEL_##level <= READ_ONCE(asicmon_log_level))				\
		printk_ratelimited(KERN_##level "asicmon: " format, ##__VA_ARGS__);	\
} while (0)

#endif
