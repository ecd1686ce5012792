/* SPDX-License-Identifier: MIT */
/*
 * How the sampler makes its values readable: in the module where it may, else in
 * the run directory, else in its own memory. This is not exported from the shared
 * library. One thread publishes; any may read through the publisher's host.
 */
#ifndef LIB_PUBLISH_H
#define LIB_PUBLISH_H

#include <asicmon.h>

#include "section.h"

struct publisher;
struct publication;

/* With no @run_dir nothing leaves this process. -EBUSY if another agent has it. */
int publisher_open(const char *run_dir, bool use_module, struct publisher **publisher);
/* End every publication first. */
void publisher_close(struct publisher *publisher);
struct asicmon *publisher_host(const struct publisher *publisher);
/* Removes what an earlier agent left in the run directory and this one has not replaced. */
void publisher_sweep(struct publisher *publisher);

/* @info->handle is set for a device that was found through the module. */
int publication_new(struct publisher *publisher, const struct asicmon_device_info *info,
		    struct publication **publication);
/* A partition of @parent's device, which must outlive it. */
int publication_new_child(struct publication *parent, const struct asicmon_device_info *info,
			  struct publication **publication);
/* Removes the children that an earlier agent or spec left, and that have no publication. */
void publication_sweep_children(struct publication *parent);
/* Its readers see a device that is @gone as such; otherwise its values turn stale. */
void publication_end(struct publication *publication, bool gone);

/* Whether the module has the device, and so reports on its PCIe link. */
bool publication_in_module(const struct publication *publication);
/* The module has dropped the device: one under the same id needs a new publication. */
bool publication_detached(const struct publication *publication);

/* Subtract this from the process's monotonic clock to get a record's time. */
int64_t publication_clock_offset_ns(const struct publication *publication);

/*
 * Starts a new section, the kernel kind first. That one stands in for the
 * module's, and is not made where readers will find everything in the module.
 */
int publication_describe(struct publication *publication, enum asicmon_section_kind kind,
			 const struct section_contents *contents);
int publication_write(struct publication *publication, enum asicmon_section_kind kind,
		      const struct asicmon_record *records, uint32_t count);
int publication_set_uuid(struct publication *publication, const char *uuid);

#endif
