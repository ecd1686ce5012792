/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_TRACE_H
#define ASICMON_TRACE_H

struct asicmon_device;

void asicmon_trace_clock(struct asicmon_device *adev);

#endif
