/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_AGENT_H
#define ASICMON_AGENT_H

#include <linux/asicmon.h>

struct asicmon_client;
struct asicmon_device;

int asicmon_agent_find(struct asicmon_section_find *args);
int asicmon_agent_create(struct asicmon_client *client, const struct asicmon_section_create *args);
int asicmon_agent_publish(struct asicmon_client *client,
			  const struct asicmon_section_publish *args);
int asicmon_agent_identify(const struct asicmon_device_identify *args);
void asicmon_agent_resign(struct asicmon_client *client, struct asicmon_device *adev);

#endif
