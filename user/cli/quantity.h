/* SPDX-License-Identifier: MIT */
/* Values rounded and scaled for people. Programs get exact base units instead. */
#ifndef CLI_QUANTITY_H
#define CLI_QUANTITY_H

#include <asicmon.h>

#include "common/text.h"

/* Such as "41.0W" or "798MHz", or a short word for a status that is not ok. */
void quantity_append(struct text *text, const struct asicmon_metric *metric);

/* The same for a @value in that base unit. */
void quantity_append_value(struct text *text, double value, const char *unit);

/* Such as "1.5G". */
void quantity_append_bytes(struct text *text, double bytes);

/* Such as "0.5/4.0G", or what is known of it. */
void quantity_append_memory(struct text *text, const struct asicmon_metric *used,
			    const struct asicmon_metric *total);

/* In base units with every digit. Appends nothing and returns false unless it is ok. */
bool quantity_append_exact(struct text *text, const struct asicmon_metric *metric);

#endif
