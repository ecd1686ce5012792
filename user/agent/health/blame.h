/* SPDX-License-Identifier: MIT */
#ifndef HEALTH_BLAME_H
#define HEALTH_BLAME_H

#include "ledger.h"

/*
 * Where every device beneath a switch got the same fault at about the same time,
 * makes those faults part of one on the switch. That lasts until one of them is over.
 */
void blame_switches(struct ledger *ledger);

#endif
