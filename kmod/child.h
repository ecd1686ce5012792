/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_CHILD_H
#define ASICMON_CHILD_H

#include <linux/asicmon.h>

int asicmon_child_add(struct asicmon_device_child *args);
int asicmon_child_remove(const struct asicmon_device_child *args);

#endif
