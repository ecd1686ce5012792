/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_EVENT_H
#define ASICMON_EVENT_H

#include <linux/asicmon_netlink.h>

struct asicmon_device;
struct asicmon_lease;

void asicmon_event_init(void);
u64 asicmon_event_epoch(void);
u64 asicmon_event_last(void);
void asicmon_event_send(struct asicmon_device *adev, u8 command);
void asicmon_event_send_lease(const struct asicmon_lease *lease);

#endif
