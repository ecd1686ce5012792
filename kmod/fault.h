/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_FAULT_H
#define ASICMON_FAULT_H

struct asicmon_stock;
struct work_struct;

void asicmon_fault_work(struct work_struct *work);
void asicmon_fault_count_link_errors(struct asicmon_stock *stock, long long total);

#endif
