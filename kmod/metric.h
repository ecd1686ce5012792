/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_METRIC_H
#define ASICMON_METRIC_H

#include <asicmon/standard_metrics.h>

#include "section.h"

struct asicmon_device;

/* Positions in the standard lists, such as ASICMON_INDEX_exec_time. */
#define ASICMON_INDEX(name, ...) ASICMON_INDEX_##name,
enum { ASICMON_DEVICE_METRICS(ASICMON_INDEX) ASICMON_DEVICE_METRIC_COUNT };
enum { ASICMON_PCIE_METRICS(ASICMON_INDEX) ASICMON_PCIE_METRIC_COUNT };
enum { ASICMON_TILE_METRICS(ASICMON_INDEX) ASICMON_TILE_METRIC_COUNT };

/* Their exponents and maximum ages are zero. */
extern const struct asicmon_metric_desc *const asicmon_device_descs;
extern const struct asicmon_metric_desc *const asicmon_pcie_descs;
extern const struct asicmon_metric_desc *const asicmon_tile_descs;

/* One metric of a device's merged view. Valid under the device's lock. */
struct asicmon_metric {
	const struct asicmon_metric_desc *desc;
	struct asicmon_record record;
	u64 age_ns;
};

/* A walk over the metrics of a device or of one tile. */
struct asicmon_metric_walk {
	/* NULL for all. */
	const char *name;
	int tile;
	u16 position;
	bool privileged;
};

int asicmon_metric_check_layout(const struct asicmon_layout *layout,
				const struct asicmon_layout *taken);
bool asicmon_metric_find(struct asicmon_device *adev, struct asicmon_metric_walk *walk,
			 struct asicmon_metric *metric);
void asicmon_metric_fail_all(struct asicmon_record *records, u32 count, enum asicmon_status status,
			     enum asicmon_reason reason);
void asicmon_metric_stamp_all(struct asicmon_record *records, u32 count, u64 time_ns);

#endif
