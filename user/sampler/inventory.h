/* SPDX-License-Identifier: MIT */
/* What the host and its devices are, in the form of the management API's inventory. */
#ifndef SAMPLER_INVENTORY_H
#define SAMPLER_INVENTORY_H

#include <jansson.h>

#include "sampler.h"

/* @sysroot is "" for the live system. */
json_t *inventory_host(const char *sysroot);
/*
 * The device as not expected, in an unknown state. It is absent if @sample is NULL.
 * With no @sampler it has no facts, and the restricted ones only if @trusted.
 */
json_t *inventory_device(const struct sampler *sampler, const char *sysroot,
			 const struct asicmon_device_info *info,
			 const struct asicmon_sample *sample, bool trusted);

#endif
