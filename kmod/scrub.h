/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_SCRUB_H
#define ASICMON_SCRUB_H

#include <asicmon/provider.h>

#include "stock.h"

static inline bool asicmon_scrub_is_needed(const struct asicmon_stock *stock)
{
	return stock->ops && (stock->ops->stop_tile || stock->ops->scrub_tile);
}

static inline bool asicmon_scrub_has_start(const struct asicmon_stock *stock)
{
	return stock->ops && stock->ops->start_tile;
}

int asicmon_scrub_init(void);
void asicmon_scrub_exit(void);
void asicmon_scrub_all(struct asicmon_stock *stock);
void asicmon_scrub_queue(struct asicmon_slot *slot, struct asicmon_lease *previous);
void asicmon_scrub_work(struct work_struct *work);
void asicmon_scrub_flush(struct asicmon_stock *stock);
bool asicmon_scrub_lock_tile(struct asicmon_stock *stock, const struct asicmon_part *part);
void asicmon_scrub_unlock_tile(struct asicmon_stock *stock, const struct asicmon_part *part);
int asicmon_scrub_start_tile(struct asicmon_stock *stock, const struct asicmon_part *part);

#endif
