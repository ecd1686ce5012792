/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_MESSAGE_H
#define ASICMON_MESSAGE_H

#include <linux/types.h>

struct asicmon_device;
struct asicmon_lease;
struct asicmon_lease_get;
struct asicmon_metric;
struct sk_buff;

/* These need the device's lock, and return false if the attributes do not fit. */
bool asicmon_message_put_device(struct sk_buff *skb, struct asicmon_device *adev, u64 event);
bool asicmon_message_put_pcie_errors(struct sk_buff *skb, struct asicmon_device *adev, u64 event);
bool asicmon_message_put_faults(struct sk_buff *skb, struct asicmon_device *adev, u64 event);
bool asicmon_message_put_tile(struct sk_buff *skb, struct asicmon_device *adev, u32 tile);
bool asicmon_message_put_metric(struct sk_buff *skb, struct asicmon_device *adev, int tile,
				const struct asicmon_metric *metric);

bool asicmon_message_put_lease(struct sk_buff *skb, const struct asicmon_lease_get *info);
bool asicmon_message_put_lease_change(struct sk_buff *skb, const struct asicmon_lease *lease);

#endif
