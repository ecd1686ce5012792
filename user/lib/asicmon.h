/* SPDX-License-Identifier: MIT */
/*
 * libasicmon: the metrics, events and leases of every accelerator in the host.
 *
 * Functions that can fail return a negative errno. A struct asicmon and its
 * devices may be used by many threads at once; a sample, an event stream or a
 * lease, by one at a time. Functions that release an object accept NULL.
 */
#ifndef ASICMON_H
#define ASICMON_H

#include <linux/asicmon_lease.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct asicmon;
struct asicmon_device;
struct asicmon_sample;
struct asicmon_metric;
struct asicmon_events;
struct asicmon_event;
struct asicmon_lease;

/*
 * Reads from the module and from the agent's run directory, whichever exist.
 * A NULL @run_dir means $ASICMON_RUN_DIR, or else /run/asicmon.
 */
int asicmon_open(const char *run_dir, struct asicmon **host);
/* Devices, samples and event streams stay usable after this. */
void asicmon_close(struct asicmon *host);
bool asicmon_module_loaded(struct asicmon *host);
/* True also for an agent that is stopped or hung; its values turn stale. */
bool asicmon_agent_running(struct asicmon *host);

/* Returns how many devices there are now, and a NULL-terminated list by id. */
int asicmon_list(struct asicmon *host, struct asicmon_device ***devices);
void asicmon_list_free(struct asicmon_device **devices);
/* -ENODEV if there is none. Release the device with asicmon_device_unref(). */
int asicmon_find(struct asicmon *host, const char *id, struct asicmon_device **device);
struct asicmon_device *asicmon_device_ref(struct asicmon_device *device);
void asicmon_device_unref(struct asicmon_device *device);
const char *asicmon_device_id(const struct asicmon_device *device);

/* NULL if out of memory. One sample can serve any number of reads and devices. */
struct asicmon_sample *asicmon_sample_new(void);
void asicmon_sample_free(struct asicmon_sample *sample);

/*
 * Copies the device's latest values into @sample. It reads no hardware and
 * makes no system call, except to map pages that are new or to outwait a writer
 * that was preempted. A removed device reads as gone. Pointers taken from the
 * sample are valid until it is next read into or freed.
 */
int asicmon_read(struct asicmon_device *device, struct asicmon_sample *sample);

const struct asicmon_device_info *asicmon_sample_info(const struct asicmon_sample *sample);
bool asicmon_sample_gone(const struct asicmon_sample *sample);
int asicmon_sample_tile_count(const struct asicmon_sample *sample);
/* Both give 0 if the module does not keep that tile; the second also if nobody holds it. */
enum asicmon_tile_state asicmon_sample_tile_state(const struct asicmon_sample *sample, int tile);
uint64_t asicmon_sample_tile_lease(const struct asicmon_sample *sample, int tile);
/* With ASICMON_TILE_FREE, the device's free capacity. */
int asicmon_sample_tiles_in_state(const struct asicmon_sample *sample,
				  enum asicmon_tile_state state);

/* In place of a tile's index. */
#define ASICMON_WHOLE_DEVICE (-1)

/* A device lists every standard metric, supported or not, and then its own. */
size_t asicmon_sample_metric_count(const struct asicmon_sample *sample, int tile);
/* Both return NULL if there is no such metric. */
const struct asicmon_metric *asicmon_sample_metric(const struct asicmon_sample *sample, int tile,
						   size_t index);
const struct asicmon_metric *asicmon_sample_find(const struct asicmon_sample *sample, int tile,
						 const char *name);

const struct asicmon_metric_desc *asicmon_metric_describe(const struct asicmon_metric *metric);
enum asicmon_status asicmon_metric_status(const struct asicmon_metric *metric);
enum asicmon_reason asicmon_metric_reason(const struct asicmon_metric *metric);
/* In base units; NaN unless the status is ok. */
double asicmon_metric_value(const struct asicmon_metric *metric);
/* The exact value, before the descriptor's exponent; -ENODATA unless it is ok. */
int asicmon_metric_raw(const struct asicmon_metric *metric, int64_t *value);
/* When it was sampled, on the caller's CLOCK_MONOTONIC; 0 if it never was. */
uint64_t asicmon_metric_time_ns(const struct asicmon_metric *metric);
/* How old it was when read; 0 if it was never sampled. */
uint64_t asicmon_metric_age_ns(const struct asicmon_metric *metric);

/* These never return NULL. */
const char *asicmon_status_name(enum asicmon_status status);
const char *asicmon_health_name(enum asicmon_health health);
const char *asicmon_reason_text(enum asicmon_reason reason);
const char *asicmon_tile_state_name(enum asicmon_tile_state state);
const char *asicmon_level_name(enum asicmon_level level);
const char *asicmon_lease_state_name(enum asicmon_lease_state state);
const char *asicmon_end_name(enum asicmon_end end);

/* Later releases add types: skip those that you do not know. */
enum asicmon_event_type {
	ASICMON_EVENT_ADDED = 1,
	ASICMON_EVENT_REMOVED,
	/* Its driver, identity, health or set of metrics changed. */
	ASICMON_EVENT_CHANGED,
	ASICMON_EVENT_PCIE_ERROR,
	/* Events were missed: list the devices again. */
	ASICMON_EVENT_LOST,
};

/* Open the stream before listing devices, so that no change falls in between. */
int asicmon_events_open(struct asicmon *host, struct asicmon_events **events);
void asicmon_events_close(struct asicmon_events *events);
/* When this polls readable, call asicmon_events_next() until it returns 0. */
int asicmon_events_fd(const struct asicmon_events *events);
/* Never blocks. Returns 1 and an event, valid until the next call, or 0. */
int asicmon_events_next(struct asicmon_events *events, const struct asicmon_event **event);
enum asicmon_event_type asicmon_event_get_type(const struct asicmon_event *event);
/* "" for ASICMON_EVENT_LOST. */
const char *asicmon_event_device_id(const struct asicmon_event *event);

/*
 * Leases and quotas. Without the module these fail with -ENOSYS.
 * <linux/asicmon_lease.h> has the flags, levels, states and refusals.
 */

/* Zero all of it, then set @size and what you need. Later releases append fields. */
struct asicmon_request {
	size_t size; /* sizeof(struct asicmon_request) */
	uint32_t flags; /* ASICMON_LEASE_* */
	uint32_t count; /* of tiles or, by that flag, devices; 0 for all that is in @names */
	const char *const *names; /* "DEVICE" or "DEVICE/TILE" to choose among, up to a NULL */
	const char *kind; /* the devices' driver, where "asicmon_" may be left out */
	const char *job; /* a label in printable ASCII, shorter than ASICMON_JOB_SIZE */
	uint64_t min_free_memory; /* bytes, on each device */
	uint32_t min_level; /* enum asicmon_level */
	uint32_t timeout_ms; /* or ASICMON_WAIT_FOREVER; after -EINTR, what is left of it */
	/* Another owner than the caller needs CAP_SYS_ADMIN. */
	uint64_t cgroup_id; /* the inode number of the cgroup's directory */
	uint32_t uid; /* with ASICMON_LEASE_FOR_USER */
	/* Set on failure. */
	uint32_t out_refusal; /* enum asicmon_refusal */
	char out_reason[256]; /* a sentence for a person */
};

/* Gives all that was asked for, or nothing. */
int asicmon_lease_request(struct asicmon *host, struct asicmon_request *request,
			  struct asicmon_lease **lease);
/*
 * Joins an active lease: for its owner, from in or below its cgroup. An @id of 0
 * means $ASICMON_LEASE, which `asicmon run` sets. -ENOENT if there is no such lease.
 */
int asicmon_lease_open(struct asicmon *host, uint64_t id, struct asicmon_lease **lease);
/* Joins the lease behind a descriptor that was inherited or passed. @fd stays the caller's. */
int asicmon_lease_from_fd(int fd, struct asicmon_lease **lease);
/* Ends the lease for all its holders. It can still be queried, for its final totals. */
int asicmon_lease_release(struct asicmon_lease *lease);
/* Unmaps the windows. The lease ends if this was its last holder. */
void asicmon_lease_close(struct asicmon_lease *lease);

uint64_t asicmon_lease_id(const struct asicmon_lease *lease);
/*
 * Polls POLLIN from when a tile has an error, is withdrawn or is lost until the
 * next query, and POLLHUP once the lease is over. It is closed on exec.
 */
int asicmon_lease_fd(const struct asicmon_lease *lease);
/*
 * Maps the window of the lease's tile number @index until the lease is closed.
 * -ENXIO if the tile has none. A touch after the tile is lost raises SIGBUS.
 */
int asicmon_lease_map(struct asicmon_lease *lease, size_t index, void **window, size_t *size);

/* A lease at one instant. Only the library makes these, and later releases append fields. */
struct asicmon_lease_info {
	uint64_t id;
	enum asicmon_lease_state state;
	enum asicmon_end end;
	enum asicmon_level level; /* 0 while it waits */
	uint32_t flags; /* ASICMON_LEASE_DEVICES, _MAINTENANCE and _HIDDEN */
	uint32_t count; /* as requested */
	uint32_t tile_count;
	/* Up to a NULL. Lost tiles stay, so a tile's number never changes. */
	const struct asicmon_lease_tile *const *tiles;
	const char *job; /* may be "" */
	/* The owner; blank if ASICMON_LEASE_HIDDEN. */
	const char *cgroup;
	uint64_t cgroup_id;
	uint32_t uid;
	uint32_t pid; /* of the process that asked, or 0 */
	uint64_t start_realtime_ns; /* 0 until it is active */
	uint64_t duration_ns;
	/* Sums over its tiles. Only those that are ASICMON_HELD_MEASURED count as busy. */
	uint64_t held_ns;
	uint64_t busy_ns;
	uint64_t errors;
};

int asicmon_lease_query(struct asicmon_lease *lease, struct asicmon_lease_info **info);
/* Anyone may ask about any lease that has not ended; else -ENOENT. */
int asicmon_lease_find(struct asicmon *host, uint64_t id, struct asicmon_lease_info **info);
void asicmon_lease_info_free(struct asicmon_lease_info *info);
/* Returns how many leases and waiting requests there are, and a NULL-terminated list by id. */
int asicmon_lease_list(struct asicmon *host, struct asicmon_lease_info ***list);
void asicmon_lease_list_free(struct asicmon_lease_info **list);
/* Ends a lease or a wait. Needs CAP_SYS_ADMIN. */
int asicmon_lease_revoke(struct asicmon *host, uint64_t id);

/* @id is a uid, a cgroup's id, or 0. ASICMON_NO_QUOTA removes it. Needs CAP_SYS_ADMIN. */
int asicmon_quota_set(struct asicmon *host, enum asicmon_quota_kind kind, uint64_t id,
		      uint32_t max_tiles);
/* A user gets the quota that applies, which may be ASICMON_NO_QUOTA; others may get -ENOENT. */
int asicmon_quota_get(struct asicmon *host, enum asicmon_quota_kind kind, uint64_t id,
		      uint32_t *max_tiles, uint32_t *held_tiles);
/* Steps @kind and @id, which start at 0, to the next quota and returns 1; or returns 0. */
int asicmon_quota_next(struct asicmon *host, enum asicmon_quota_kind *kind, uint64_t *id);

#ifdef __cplusplus
}
#endif

#endif
