/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_QUEUE_H
#define ASICMON_QUEUE_H

struct asicmon_lease;
struct asicmon_request;

struct asicmon_lease *asicmon_queue_obtain(struct asicmon_request *request);
void asicmon_queue_serve(void);

#endif
