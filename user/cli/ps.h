/* SPDX-License-Identifier: MIT */
/* The forms of `asicmon ps`. Rows are the API's processes, or their sums. */
#ifndef CLI_PS_H
#define CLI_PS_H

#include <jansson.h>

#include "common/text.h"

/* One row for each cgroup on each device. */
json_t *ps_sum_by_cgroup(const json_t *processes);
void ps_write_table(const json_t *rows, bool by_cgroup, bool csv, struct text *out);

#endif
