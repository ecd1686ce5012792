/* SPDX-License-Identifier: GPL-2.0-only */
/* Leases, used as the uapi headers say and without the library. */
#ifndef KSELFTEST_LEASE_H
#define KSELFTEST_LEASE_H

#include <linux/asicmon_health.h>
#include <linux/asicmon_job.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define WHOLE		ASICMON_ALL_TILES
#define PARAMETERS	"/sys/module/asicmon/parameters/"
#define MAX_SHOWN_TILES	16

#define REQUEST(...) ((struct asicmon_lease_acquire) { \
	.size = sizeof(struct asicmon_lease_acquire), __VA_ARGS__ })
/* Fields of a request: .names = NAMES({ "sim0", 1 }, { "sim1", WHOLE }). */
#define NAMES(...) (uintptr_t)(struct asicmon_lease_name[]) { __VA_ARGS__ }, .name_count = \
	sizeof((struct asicmon_lease_name[]) { __VA_ARGS__ }) / sizeof(struct asicmon_lease_name)
#define ACQUIRE(...) acquire(&REQUEST(__VA_ARGS__))

struct lease {
	/* 0 or a negative errno. */
	int error;
	struct asicmon_lease_get info;
	struct asicmon_lease_tile tiles[MAX_SHOWN_TILES];
};

/* These give a descriptor, or a negative errno. */
int acquire(struct asicmon_lease_acquire *request);
int acquire_tile(const char *id, int tile);
/* For ASICMON_LEASE_OPEN and ASICMON_LEASE_REVOKE. */
int call_on_lease(unsigned long command, uint64_t id);
int release(int lease);
/* On a descriptor of /dev/asicmon that lasts for this call. */
int call_once(unsigned long command, void *argument);

/* "ERRNO REFUSAL AVAILABLE", to compare with REFUSED(); or "granted". Ends the lease. */
const char *outcome(struct asicmon_lease_acquire *request);
const char *refusal_text(int error, int refusal, int available);
#define OUTCOME(...) outcome(&REQUEST(__VA_ARGS__))
#define REFUSED(error, why, available) refusal_text(error, ASICMON_REFUSAL_##why, available)
/* Such as "sim0/0 sim0/1", or what outcome() says of a refusal. Ends the lease. */
const char *placement(struct asicmon_lease_acquire *request);
#define PLACEMENT(...) placement(&REQUEST(__VA_ARGS__))

struct lease describe(int lease);
struct lease look_up(uint32_t flags, uint64_t key);
uint64_t id_of(int lease);
/* The id of the first lease in that state, or 0. */
uint64_t find_lease(enum asicmon_lease_state state);
int count_leases(enum asicmon_lease_state state);
int poll_events(int fd, int timeout_ms);
struct asicmon_ledger_get read_ledger(void);
int acknowledge(uint64_t sequence);
/* From the pages. */
uint64_t tile_status(const char *id, int tile);
int tile_state(const char *id, int tile);

/* A child asks, and keeps what it gets until it is killed; refused, it exits with the errno. */
pid_t start_holder(struct asicmon_lease_acquire *request);
/* Returns once the child's request is in the queue. */
pid_t start_waiter(struct asicmon_lease_acquire *request);
bool holds_lease(pid_t pid);
void stop_holder(pid_t pid);

int set_quota(enum asicmon_quota_kind kind, uint64_t id, uint32_t max_tiles);
int judge(int fd, const char *id, enum asicmon_health health, uint32_t flags, uint64_t tiles);
int reset(const char *id, int tile, uint32_t flags);
int set_gate(int fd, const char *id, uint32_t flags);
int answer_gate(uint64_t lease, enum asicmon_lease_state state, enum asicmon_refusal refusal);
int add_child(const char *parent, const char *id);
void sim_inject(const char *text);

/* The window of a lease's tile, by its place in the lease. */
struct asicmon_ring *map_window(int lease, int index);
uint32_t *tile_memory(struct asicmon_ring *window);
void submit_job(struct asicmon_ring *window, const struct asicmon_job *job);
/* Gives a new window a job of each device's kind. A lost one gives -EFAULT, and no signal. */
int submit_unless_lost(struct asicmon_ring *window);
/* Waits for the job, and returns it as the tile left it. */
struct asicmon_job run_in_window(struct asicmon_ring *window, const struct asicmon_job *job);
bool touch_is_sigbus(const void *address);

/* Both take a path below the root of the hierarchy. */
uint64_t make_cgroup(const char *path);
void enter_cgroup(const char *path);

/* Closes every descriptor, and undoes whatever else a test of leases may have left. */
void restore_defaults(void);

#endif
