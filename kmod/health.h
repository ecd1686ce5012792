/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_HEALTH_H
#define ASICMON_HEALTH_H

#include <linux/asicmon_health.h>

struct asicmon_client;
struct asicmon_device;

int asicmon_health_judge(struct asicmon_client *client, const struct asicmon_device_verdict *args);
void asicmon_health_resign(struct asicmon_client *client, struct asicmon_device *adev);
int asicmon_health_reset(struct asicmon_device_service *args);
int asicmon_health_test(struct asicmon_device_service *args);

#endif
