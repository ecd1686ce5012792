/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * Leases, quotas, the gate's handshake and accounting. The ioctls follow the
 * rules in <linux/asicmon.h>, and are made on /dev/asicmon unless they say so.
 *
 * A lease is a file. It ends with its last descriptor or mapping, and its
 * poll() gives:
 *
 *  POLLIN | POLLPRI  a tile had an error, was withdrawn or was lost since the
 *                    last ASICMON_LEASE_GET on this open file
 *  POLLHUP           the lease is over
 *
 * poll() on /dev/asicmon gives POLLIN if any lease has changed state since the
 * last ASICMON_LEDGER_GET on that open file.
 */
#ifndef _UAPI_LINUX_ASICMON_LEASE_H
#define _UAPI_LINUX_ASICMON_LEASE_H

#include <linux/asicmon.h>

#define ASICMON_JOB_SIZE	64
#define ASICMON_CGROUP_SIZE	512

#define ASICMON_MAX_LEASE_TILES		4096
/* For each user, counting requests that wait and ended leases that are still open. */
#define ASICMON_MAX_USER_LEASES		2048
/* Records that await acknowledgment, and tiles in them. Past either, the oldest is lost. */
#define ASICMON_MAX_ENDED_LEASES	8192
#define ASICMON_MAX_ENDED_TILES		65536

/* What keeps others out. A lease has the level of its weakest tile. */
enum asicmon_level {
	/* Nothing but the ledger. */
	ASICMON_LEVEL_ADVISORY = 1,
	/* Processes outside the owner's cgroup cannot open the device. */
	ASICMON_LEVEL_GATED,
	/* The tile is reached through the lease, and can be taken away. */
	ASICMON_LEVEL_REVOCABLE,
};

enum asicmon_lease_state {
	/* In the queue, with no tiles yet. */
	ASICMON_LEASE_WAITING = 1,
	/* It has its tiles; they are being started, or await the gatekeeper. */
	ASICMON_LEASE_PENDING,
	ASICMON_LEASE_ACTIVE,
	/* Over, but its gated devices are kept until the gatekeeper finds them unused. */
	ASICMON_LEASE_DRAINING,
	ASICMON_LEASE_ENDED,
};

/* Why a lease is over. */
enum asicmon_end {
	ASICMON_END_NONE,
	/* By ASICMON_LEASE_RELEASE, or with its last descriptor or mapping. */
	ASICMON_END_RELEASED,
	ASICMON_END_REVOKED,
	/* It lost its last tile to a fault. */
	ASICMON_END_FAULT,
	/* It lost its last tile with the device. */
	ASICMON_END_REMOVED,
};

/* Why a request failed, its errno, and what @out_available then counts. */
enum asicmon_refusal {
	/* The errno says it all. */
	ASICMON_REFUSAL_NONE,
	/* EACCES: the caller is not in the group that may lease. */
	ASICMON_REFUSAL_GROUP,
	/* ENODEV: no such device or tile; the index of the name at fault. */
	ASICMON_REFUSAL_UNKNOWN_NAME,
	/* ENOSPC: too few are of that kind and level; how many are. */
	ASICMON_REFUSAL_TOO_FEW,
	/* EDQUOT: what the quota has left. */
	ASICMON_REFUSAL_USER_QUOTA,
	ASICMON_REFUSAL_CGROUP_QUOTA,
	/* EDQUOT: the user is at ASICMON_MAX_USER_LEASES. */
	ASICMON_REFUSAL_TOO_MANY_LEASES,
	/*
	 * EBUSY, or ETIMEDOUT after a wait. Each counts those that its cause
	 * leaves: too many are faulted or withdrawn; await the agent's first
	 * verdict; are gated while no gatekeeper runs; lack the free memory; are
	 * held (or a parent or child is); are kept for earlier requests; are open
	 * in a process that has no lease.
	 */
	ASICMON_REFUSAL_OUT_OF_SERVICE,
	ASICMON_REFUSAL_UNVERIFIED,
	ASICMON_REFUSAL_NO_GATEKEEPER,
	ASICMON_REFUSAL_MEMORY,
	ASICMON_REFUSAL_HELD,
	ASICMON_REFUSAL_QUEUED,
	ASICMON_REFUSAL_OCCUPIED,
	/* EBUSY: the gatekeeper wants the owner in a cgroup of its own. */
	ASICMON_REFUSAL_SHARED_CGROUP,
	/* EIO: the gatekeeper failed, or did not answer in ten seconds. */
	ASICMON_REFUSAL_GATE_FAILED,
	/* EIO: a tile did not start, or failed or left while it did. */
	ASICMON_REFUSAL_START_FAILED,
	/* ECANCELED: an administrator revoked the request. */
	ASICMON_REFUSAL_REVOKED,
};

#define ASICMON_ALL_TILES	(-1)
#define ASICMON_WAIT_FOREVER	0xffffffffU

/**
 * struct asicmon_lease_name - a device, or one tile of it
 * @id: the device
 * @tile: an index, or ASICMON_ALL_TILES
 * @reserved: zero
 */
struct asicmon_lease_name {
	char id[ASICMON_ID_SIZE];
	__s32 tile;
	__u32 reserved;
};

/* The count is of whole devices, not of tiles. */
#define ASICMON_LEASE_DEVICES		0x1
/*
 * For repair and tests: needs CAP_SYS_ADMIN, names and a count of 0. It takes
 * faulted and withdrawn tiles too, goes first in the queue, is outside quotas
 * and leaves the gate as it is.
 */
#define ASICMON_LEASE_MAINTENANCE	0x2
/* With MAINTENANCE: revokes the leases in its way. */
#define ASICMON_LEASE_FORCE		0x4
/* The owner's uid is @uid, which needs CAP_SYS_ADMIN. */
#define ASICMON_LEASE_FOR_USER		0x8

/**
 * struct asicmon_lease_acquire - ASICMON_LEASE_ACQUIRE: take a lease
 * @size: sizeof(struct asicmon_lease_acquire)
 * @flags: ASICMON_LEASE_*
 * @count: tiles or devices; 0 for everything in @names
 * @timeout_ms: how long to wait, up to 2^31 - 1, or ASICMON_WAIT_FOREVER; on EINTR,
 *              what is left. Even 0 waits up to five seconds for tiles on their
 *              way to free
 * @names: pointer to the struct asicmon_lease_name to choose among
 * @name_count: 0 to choose among all
 * @min_level: enum asicmon_level, or 0
 * @min_free_memory: bytes that each device must have free, or 0
 * @cgroup_id: the owner's cgroup, or 0 for the caller's; another needs
 *             CAP_SYS_ADMIN, and is ESRCH if it does not exist
 * @uid: see ASICMON_LEASE_FOR_USER; otherwise zero
 * @reserved: zero
 * @kind: the devices' driver, where "asicmon_" may be left out; empty for any
 * @job: a label in printable ASCII, or empty
 * @out_refusal: enum asicmon_refusal; written only on failure
 * @out_available: see enum asicmon_refusal
 *
 * Returns the descriptor of an active lease, with O_CLOEXEC set.
 */
struct asicmon_lease_acquire {
	__u32 size;
	__u32 flags;
	__u32 count;
	__u32 timeout_ms;
	__aligned_u64 names;
	__u32 name_count;
	__u32 min_level;
	__aligned_u64 min_free_memory;
	__aligned_u64 cgroup_id;
	__u32 uid;
	__u32 reserved;
	char kind[ASICMON_DRIVER_SIZE];
	char job[ASICMON_JOB_SIZE];
	__u32 out_refusal;
	__u32 out_available;
};

#define ASICMON_LEASE_ACQUIRE _IO(ASICMON_IOCTL_TYPE, 0x45)

/**
 * struct asicmon_lease_ref - names a lease
 * @size: sizeof(struct asicmon_lease_ref)
 * @flags: zero
 * @id: never reused within an epoch; ENOENT if there is no such lease
 *
 * ASICMON_LEASE_OPEN returns another descriptor of an active lease, to a caller
 * that has the owner's uid and is in or below its cgroup, or has CAP_SYS_ADMIN.
 * ASICMON_LEASE_REVOKE ends a lease or a wait, and needs CAP_SYS_ADMIN.
 * ASICMON_LEASE_RELEASE is made on the lease, with an @id of 0, and ends it for
 * all its holders.
 */
struct asicmon_lease_ref {
	__u32 size;
	__u32 flags;
	__aligned_u64 id;
};

#define ASICMON_LEASE_OPEN	_IO(ASICMON_IOCTL_TYPE, 0x46)
#define ASICMON_LEASE_REVOKE	_IO(ASICMON_IOCTL_TYPE, 0x47)
#define ASICMON_LEASE_RELEASE	_IO(ASICMON_IOCTL_TYPE, 0x48)

/* It or its device has failed. A revocable tile is then lost too. */
#define ASICMON_HELD_FAULTED	0x1
/* It goes to nobody else after this lease; the holder should move off it. */
#define ASICMON_HELD_WITHDRAWN	0x2
#define ASICMON_HELD_REMOVED	0x4
/* It was taken out of the lease, which goes on if it has other tiles. */
#define ASICMON_HELD_LOST	0x8
/* The device is cooperating, so its busy time is known. */
#define ASICMON_HELD_MEASURED	0x10

/**
 * struct asicmon_lease_tile - one tile of a lease
 * @handle: its device
 * @id: that device's id
 * @tile: its index there
 * @flags: ASICMON_HELD_*
 * @level: enum asicmon_level
 * @reserved: zero
 * @held_ns: time in the active lease
 * @busy_ns: of that, time executing
 * @errors: faults reported for it or its device, and uncorrectable PCIe errors
 * @window_offset: for a shared mmap() of the lease
 * @window_size: 0 if it has no window. A touch after its loss is SIGBUS
 */
struct asicmon_lease_tile {
	__aligned_u64 handle;
	char id[ASICMON_ID_SIZE];
	__u32 tile;
	__u32 flags;
	__u32 level;
	__u32 reserved;
	__aligned_u64 held_ns;
	__aligned_u64 busy_ns;
	__aligned_u64 errors;
	__aligned_u64 window_offset;
	__aligned_u64 window_size;
};

/* Get the first lease whose id is greater than @key. */
#define ASICMON_GET_NEXT	0x1
/* Get the first ended record whose sequence is greater than @key. Needs CAP_SYS_ADMIN. */
#define ASICMON_GET_ENDED	0x2

/* In @out_flags: the owner is outside the caller's pid namespace, and left blank. */
#define ASICMON_LEASE_HIDDEN	0x10

/**
 * struct asicmon_lease_get - ASICMON_LEASE_GET: describe a lease, with its use so far
 * @size: sizeof(struct asicmon_lease_get)
 * @flags: one ASICMON_GET_*, or zero; zero when made on a lease
 * @key: a lease's id, or as @flags says; 0 when made on a lease
 * @tiles: pointer to room for @tile_room struct asicmon_lease_tile, which come
 *         in the order of their handles and indexes
 * @tile_room: may be less than @out_tile_count, or 0
 * @tile_size: sizeof(struct asicmon_lease_tile)
 * @out_id: the lease
 * @out_sequence: numbers ended records from 1; otherwise 0
 * @out_state: enum asicmon_lease_state
 * @out_end: enum asicmon_end
 * @out_level: enum asicmon_level; 0 while it waits
 * @out_flags: ASICMON_LEASE_DEVICES, _MAINTENANCE and _HIDDEN
 * @out_count: the tiles or devices asked for
 * @out_tile_count: tiles that it was given
 * @out_uid: the owner, in the caller's user namespace
 * @out_pid: the process that asked, in the caller's pid namespace, or 0
 * @out_cgroup_id: the owner's cgroup
 * @out_start_realtime_ns: when it became active, on CLOCK_REALTIME; else 0
 * @out_duration_ns: how long it has been, or was, active
 * @out_held_ns: the sum over its tiles
 * @out_busy_ns: the sum over its tiles
 * @out_errors: the sum over its tiles, with each error of a device counted once
 * @out_job: its label
 * @out_cgroup: the path from the root of the hierarchy, cut short if too long
 *
 * Fails with ENOENT if there is no such lease. A lease is found by id until it
 * has ended, and from then on, if it was ever active, among the ended records.
 */
struct asicmon_lease_get {
	__u32 size;
	__u32 flags;
	__aligned_u64 key;
	__aligned_u64 tiles;
	__u32 tile_room;
	__u32 tile_size;
	__aligned_u64 out_id;
	__aligned_u64 out_sequence;
	__u32 out_state;
	__u32 out_end;
	__u32 out_level;
	__u32 out_flags;
	__u32 out_count;
	__u32 out_tile_count;
	__u32 out_uid;
	__u32 out_pid;
	__aligned_u64 out_cgroup_id;
	__aligned_u64 out_start_realtime_ns;
	__aligned_u64 out_duration_ns;
	__aligned_u64 out_held_ns;
	__aligned_u64 out_busy_ns;
	__aligned_u64 out_errors;
	char out_job[ASICMON_JOB_SIZE];
	char out_cgroup[ASICMON_CGROUP_SIZE];
};

#define ASICMON_LEASE_GET _IO(ASICMON_IOCTL_TYPE, 0x49)

#define ASICMON_ANY_GROUP 0xffffffffU

/**
 * struct asicmon_ledger_get - ASICMON_LEDGER_GET: totals, which also rearms poll()
 * @size: sizeof(struct asicmon_ledger_get)
 * @flags: zero
 * @out_epoch: qualifies lease ids, sequences and @out_lost
 * @out_last_sequence: of the newest ended record, or 0
 * @out_lost: records dropped, since the module was loaded, with no acknowledgment
 * @out_ended: records that await one
 * @out_group: the gid that may lease (the module's lease_group parameter), or
 *             ASICMON_ANY_GROUP
 */
struct asicmon_ledger_get {
	__u32 size;
	__u32 flags;
	__aligned_u64 out_epoch;
	__aligned_u64 out_last_sequence;
	__aligned_u64 out_lost;
	__u32 out_ended;
	__u32 out_group;
};

#define ASICMON_LEDGER_GET _IO(ASICMON_IOCTL_TYPE, 0x4a)

/**
 * struct asicmon_ledger_ack - ASICMON_LEDGER_ACK: drop ended records that are stored
 * @size: sizeof(struct asicmon_ledger_ack)
 * @flags: zero
 * @sequence: drops this one and all before it; EINVAL if it is yet to come
 *
 * Needs CAP_SYS_ADMIN.
 */
struct asicmon_ledger_ack {
	__u32 size;
	__u32 flags;
	__aligned_u64 sequence;
};

#define ASICMON_LEDGER_ACK _IO(ASICMON_IOCTL_TYPE, 0x4b)

enum asicmon_quota_kind {
	/* For each user who has none of their own. Its id is 0. */
	ASICMON_QUOTA_DEFAULT = 1,
	ASICMON_QUOTA_USER,
	/* For a cgroup, by its id, together with all below it. */
	ASICMON_QUOTA_CGROUP,
};

#define ASICMON_NO_QUOTA 0xffffffffU

/**
 * struct asicmon_quota - how many tiles an owner may hold at once
 * @size: sizeof(struct asicmon_quota)
 * @flags: zero, or ASICMON_GET_NEXT to get the first quota after @kind and @id
 * @kind: enum asicmon_quota_kind; 0 starts a listing
 * @max_tiles: ASICMON_NO_QUOTA removes it
 * @id: a uid, or a cgroup's id
 * @out_tiles: held now; 0 for the default
 * @reserved: zero
 *
 * ASICMON_QUOTA_SET needs CAP_SYS_ADMIN, and takes nothing from present holders.
 * ASICMON_QUOTA_GET fills in all fields, or fails with ENOENT. For a user it
 * always succeeds, and gives the quota that applies.
 */
struct asicmon_quota {
	__u32 size;
	__u32 flags;
	__u32 kind;
	__u32 max_tiles;
	__aligned_u64 id;
	__u32 out_tiles;
	__u32 reserved;
};

#define ASICMON_QUOTA_SET _IO(ASICMON_IOCTL_TYPE, 0x4c)
#define ASICMON_QUOTA_GET _IO(ASICMON_IOCTL_TYPE, 0x4d)

#define ASICMON_GATE_ON		0x1
/* With ON: a process with no lease has the device open, so nobody is given it. */
#define ASICMON_GATE_OCCUPIED	0x2

/**
 * struct asicmon_gate_set - ASICMON_GATE_SET: say whether a device is gated
 * @size: sizeof(struct asicmon_gate_set)
 * @flags: ASICMON_GATE_*
 * @handle: a device that is not cooperating
 *
 * Needs CAP_SYS_ADMIN. This open file becomes the device's gatekeeper; EBUSY if
 * another is. When it closes the device stays gated: active and draining leases
 * stay as they are, pending ones fail, and new ones are refused or wait.
 * Switching the gate off makes the device's lease advisory, with nothing to
 * drain. Switching it on leaves a present lease advisory.
 */
struct asicmon_gate_set {
	__u32 size;
	__u32 flags;
	__aligned_u64 handle;
};

#define ASICMON_GATE_SET _IO(ASICMON_IOCTL_TYPE, 0x4e)

/**
 * struct asicmon_gate_answer - ASICMON_GATE_ANSWER: move a lease with gated tiles on
 * @size: sizeof(struct asicmon_gate_answer)
 * @flags: zero
 * @id: the lease
 * @state: the state that is being answered; ESTALE if the lease has left it.
 *         PENDING: the gate is open to its cgroup, or see @refusal.
 *         DRAINING: the gate is shut and the old holder's users are gone
 * @refusal: 0; or for PENDING, ASICMON_REFUSAL_OCCUPIED, _SHARED_CGROUP or
 *           _GATE_FAILED, which ends it with no draining. If its device was
 *           first marked ASICMON_GATE_OCCUPIED, the request is placed again
 *           under a new id
 *
 * Needs CAP_SYS_ADMIN. EINVAL for a lease that has no gated tile. A pending
 * lease that its caller gives up on drains, since the gate may be open.
 */
struct asicmon_gate_answer {
	__u32 size;
	__u32 flags;
	__aligned_u64 id;
	__u32 state;
	__u32 refusal;
};

#define ASICMON_GATE_ANSWER _IO(ASICMON_IOCTL_TYPE, 0x4f)

#endif
