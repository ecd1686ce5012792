/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_PLACE_H
#define ASICMON_PLACE_H

#include "request.h"

/* Devices in the order of their handles, linked by @pick, each with its tiles in @picked. */
struct asicmon_picks {
	struct list_head stocks;
	u32 units;
	u32 tiles;
};

/* All of these need the ledger's lock. */
bool asicmon_place(const struct asicmon_request *request, struct asicmon_picks *picks);
void asicmon_place_forget(struct asicmon_picks *picks);
int asicmon_place_explain(struct asicmon_request *request);
u32 asicmon_place_least_tiles(const struct asicmon_request *request);
void asicmon_place_reserve(const struct asicmon_request *request);
void asicmon_place_unreserve_all(void);

#endif
