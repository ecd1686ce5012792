/* SPDX-License-Identifier: MIT */
/* The module's ledger of leases, with the calls that only the agent makes. */
#ifndef LIB_LEDGER_H
#define LIB_LEDGER_H

#include <asicmon.h>

/*
 * A descriptor of the caller's own, or -ENOSYS while @host has no module. It polls
 * readable from when a lease changes state until the next ledger_get() on it.
 */
int ledger_open(struct asicmon *host);
int ledger_get(int ledger, struct asicmon_ledger_get *totals);

/* The first ended lease after *@sequence, which then becomes its own; else -ENOENT. */
int ledger_next_ended(int ledger, uint64_t *sequence, struct asicmon_lease_info **info);
/* Drops the ended leases up to and including @sequence. */
int ledger_acknowledge(int ledger, uint64_t sequence);

/* @ledger becomes the device's gatekeeper. @flags are ASICMON_GATE_*. */
int ledger_set_gate(int ledger, uint64_t handle, uint32_t flags);
/* -ESTALE if the lease has moved on since @info was taken. */
int ledger_answer(int ledger, const struct asicmon_lease_info *info, enum asicmon_refusal refusal);

/* For the library's own files. */

/* An ioctl on the host's shared descriptor; returns its result or -errno. */
int ledger_call(struct asicmon *host, unsigned long request, void *argument);
/* ASICMON_LEASE_GET on a lease or on the ledger. */
int ledger_describe(int fd, uint32_t flags, uint64_t key, struct asicmon_lease_info **info);
/* Fills in @request's out_reason. */
void refusal_explain(struct asicmon_request *request, int err, uint32_t available);

#endif
