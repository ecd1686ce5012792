/* SPDX-License-Identifier: MIT */
/* The same values under dcgm-exporter's names, units and labels, for dashboards made for it. */
#ifndef AGENT_DCGM_H
#define AGENT_DCGM_H

#include <asicmon.h>

#include "common/text.h"

struct dcgm;

/* For the thread that serves /metrics: give each device's sample, then take the families. */
void dcgm_collect(struct dcgm *dcgm, const struct asicmon_sample *sample);
void dcgm_flush(struct dcgm *dcgm, struct text *out);

#endif
