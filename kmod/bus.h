/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_BUS_H
#define ASICMON_BUS_H

#include <linux/asicmon.h>

struct asicmon_device;

int asicmon_bus_init(void);
void asicmon_bus_exit(void);
int asicmon_bus_adopt(struct asicmon_device_adopt *args);
int asicmon_bus_take_over(struct asicmon_device *adev);
void asicmon_bus_hand_back(struct asicmon_device *adev);

#endif
