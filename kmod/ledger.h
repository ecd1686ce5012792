/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_LEDGER_H
#define ASICMON_LEDGER_H

#include <linux/asicmon_lease.h>
#include <linux/mutex.h>
#include <linux/poll.h>

struct asicmon_client;
struct asicmon_lease;

/* Guards every lease, stock, pool and quota. Take it only through the functions below. */
extern struct mutex asicmon_ledger_mutex;

#define asicmon_ledger_assert_held() lockdep_assert_held(&asicmon_ledger_mutex)

void asicmon_ledger_lock(void);
void asicmon_ledger_unlock(void);
void asicmon_ledger_exit(void);
int asicmon_ledger_get(struct asicmon_client *client, struct asicmon_ledger_get *args);
int asicmon_ledger_ack(const struct asicmon_ledger_ack *args);
__poll_t asicmon_ledger_poll(struct file *file, poll_table *table);

/* These need the lock. */
void asicmon_ledger_stir(void);
int asicmon_ledger_add(struct asicmon_lease *lease);
void asicmon_ledger_remove(struct asicmon_lease *lease);
void asicmon_ledger_announce(struct asicmon_lease *lease);
struct asicmon_lease *asicmon_ledger_find(u64 id);
struct asicmon_lease *asicmon_ledger_next(u64 id);
struct asicmon_lease *asicmon_ledger_next_ended(u64 sequence);

#endif
