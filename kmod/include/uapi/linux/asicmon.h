/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * /dev/asicmon: the layout of the metric pages, and the ioctls that find and
 * publish them. Structures only ever grow at their end.
 */
#ifndef _UAPI_LINUX_ASICMON_H
#define _UAPI_LINUX_ASICMON_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Buffer sizes, the terminating NUL included. */
#define ASICMON_ID_SIZE		64
#define ASICMON_DRIVER_SIZE	32
#define ASICMON_BUS_SIZE	16
#define ASICMON_UUID_SIZE	96
#define ASICMON_NAME_SIZE	48
#define ASICMON_UNIT_SIZE	24

#define ASICMON_MAX_METRICS		256
#define ASICMON_MAX_TILE_METRICS	64
#define ASICMON_MAX_TILES		1024

enum asicmon_status {
	ASICMON_STATUS_OK = 1,
	ASICMON_STATUS_STALE,
	ASICMON_STATUS_UNSUPPORTED,
	ASICMON_STATUS_ASLEEP,
	ASICMON_STATUS_DENIED,
	ASICMON_STATUS_ERROR,
	ASICMON_STATUS_GONE,
};

/* Why a value is not ok. Later releases add codes. */
enum asicmon_reason {
	ASICMON_REASON_NONE,
	ASICMON_REASON_NOT_SAMPLED,
	ASICMON_REASON_TOO_OLD,
	ASICMON_REASON_PUBLISHER_EXITED,
	ASICMON_REASON_NOT_OFFERED,
	ASICMON_REASON_SUSPENDED,
	ASICMON_REASON_PERMISSION,
	ASICMON_REASON_RESTRICTED,
	ASICMON_REASON_READ_FAILED,
	ASICMON_REASON_BAD_FORMAT,
	ASICMON_REASON_TIMED_OUT,
	ASICMON_REASON_CRASHED,
	ASICMON_REASON_DIVISION_BY_ZERO,
	ASICMON_REASON_OUT_OF_RANGE,
	ASICMON_REASON_NEEDS_TWO_SAMPLES,
	ASICMON_REASON_NOT_RESPONDING,
	ASICMON_REASON_REMOVED,
	ASICMON_REASON_PAUSED,
};

enum asicmon_health {
	ASICMON_HEALTH_UNKNOWN,
	ASICMON_HEALTH_OK,
	ASICMON_HEALTH_DEGRADED,
	ASICMON_HEALTH_FAILED,
};

/* The value only grows. Without this flag a metric is a gauge. */
#define ASICMON_METRIC_COUNTER		0x1
/* The pages say "denied"; the value needs a channel that checks credentials. */
#define ASICMON_METRIC_RESTRICTED	0x2

/**
 * struct asicmon_metric_desc - what a record means; it never changes
 * @name: [a-z][a-z0-9_]*, padded with NULs
 * @unit: a base unit in the same alphabet, such as "watts"
 * @max_age_ms: an older record is stale
 * @flags: ASICMON_METRIC_*
 * @exponent: the quantity is value * 10^exponent, from -18 to 18
 * @reserved: zero
 */
struct asicmon_metric_desc {
	char name[ASICMON_NAME_SIZE];
	char unit[ASICMON_UNIT_SIZE];
	__u32 max_age_ms;
	__u16 flags;
	__s8 exponent;
	__u8 reserved;
};

/**
 * struct asicmon_record - one reading
 * @value: meaningful only while @status is ok
 * @time_ns: CLOCK_MONOTONIC of the initial time namespace; 0 before the first
 * @status: enum asicmon_status. Stored as stale only while there is no value
 *          yet; otherwise readers derive stale from the age and section state
 * @reason: enum asicmon_reason
 * @reserved: zero
 */
struct asicmon_record {
	__s64 value;
	__u64 time_ns;
	__u16 status;
	__u16 reason;
	__u32 reserved;
};

/**
 * struct asicmon_row - the records of a device, or of one tile
 * @sequence: odd during a write; a copy is whole if this is even and unchanged
 * @reserved: zero
 * @records: one for each descriptor, record_size apart
 */
struct asicmon_row {
	__u32 sequence;
	__u32 reserved;
	struct asicmon_record records[];
};

/* The driver uses the provider API. */
#define ASICMON_DEVICE_COOPERATING	0x1
/* The module's own finding: the driver reported a failure, or the device is silent. */
#define ASICMON_DEVICE_FAILED		0x2
/* The agent took the whole device out of service. */
#define ASICMON_DEVICE_WITHDRAWN	0x4
/* It cannot be leased until the agent's first verdict. */
#define ASICMON_DEVICE_UNVERIFIED	0x8
/* Only its holder can open it. */
#define ASICMON_DEVICE_GATED		0x10

/**
 * struct asicmon_device_info - what and where a device is
 * @sequence: guards this structure as it guards a row
 * @flags: ASICMON_DEVICE_*
 * @handle: names this attachment and is never reused; 0 without the module
 * @health: enum asicmon_health
 * @numa_node: -1 if unknown
 * @pci_vendor: 0 off the PCI bus, like @pci_device and @pci_class
 * @pci_device: PCI device id
 * @pci_class: PCI base class, subclass and interface
 * @id: where it is today, such as its PCI address
 * @bus: "pci", "platform"...; empty for a software device
 * @driver: empty while unbound
 * @uuid: the vendor's UUID or serial; empty if there is none
 * @parent: id of the device that this is a part of, or empty
 * @pcie_switch: address of the upstream port of the switch above, or empty
 */
struct asicmon_device_info {
	__u32 sequence;
	__u32 flags;
	__u64 handle;
	__u32 health;
	__s32 numa_node;
	__u16 pci_vendor;
	__u16 pci_device;
	__u32 pci_class;
	char id[ASICMON_ID_SIZE];
	char bus[ASICMON_BUS_SIZE];
	char driver[ASICMON_DRIVER_SIZE];
	char uuid[ASICMON_UUID_SIZE];
	char parent[ASICMON_ID_SIZE];
	char pcie_switch[ASICMON_ID_SIZE];
};

/* The first of leased, faulted, withdrawn, scrubbing and blocked that is true, or free. */
enum asicmon_tile_state {
	ASICMON_TILE_FREE = 1,
	ASICMON_TILE_LEASED,
	/* Being stopped and cleared for its next holder. */
	ASICMON_TILE_SCRUBBING,
	/* It is hung or failed, or its device or a parent of that has failed. */
	ASICMON_TILE_FAULTED,
	ASICMON_TILE_WITHDRAWN,
	/* A parent or child is leased, or its device awaits the agent or is occupied. */
	ASICMON_TILE_BLOCKED,
};

/*
 * A tile's status is one aligned 64-bit word, which a single load reads whole:
 * its state, and the id of its lease or 0.
 */
#define ASICMON_TILE_STATE_OF(status)	((__u32)((status) & 0xff))
#define ASICMON_TILE_LEASE_OF(status)	((__u64)(status) >> 8)

enum asicmon_section_kind {
	ASICMON_SECTION_KERNEL,
	ASICMON_SECTION_AGENT,
};

enum asicmon_section_state {
	ASICMON_SECTION_LIVE = 1,
	/* Its publisher closed: values that were ok are stale. */
	ASICMON_SECTION_ORPHANED,
	/* A newer section took its place: map that one. */
	ASICMON_SECTION_REPLACED,
	/* The device was removed: every value is gone. */
	ASICMON_SECTION_GONE,
};

#define ASICMON_SECTION_MAGIC	0x6e6f6d61	/* "amon" */
#define ASICMON_SECTION_VERSION	1

/**
 * struct asicmon_section_header - the start of a section; offsets count from it
 * @magic: ASICMON_SECTION_MAGIC
 * @version: the layout that the writer knows
 * @oldest_version: a reader that knows this layout can read the section
 * @header_size: size of this structure
 * @size: bytes in use
 * @state: enum asicmon_section_state; may change at any time
 * @agent_generation: in a kernel section, changes with each new agent section
 * @info_offset: of the struct asicmon_device_info; 0 in an agent section
 * @info_size: its size
 * @desc_offset: of the device's descriptors; the tiles' follow them
 * @desc_size: distance between descriptors
 * @record_size: distance between records
 * @metric_count: records in the device's row
 * @tile_metric_count: records in each tile's row
 * @tile_count: tile rows
 * @row_offset: of the device's row
 * @tile_row_offset: of the first tile's row
 * @tile_row_size: distance between tile rows
 * @tile_status_offset: of a status word for each tile; 0 in an agent section,
 *                      and without the module
 */
struct asicmon_section_header {
	__u32 magic;
	__u16 version;
	__u16 oldest_version;
	__u32 header_size;
	__u32 size;
	__u32 state;
	__u32 agent_generation;
	__u32 info_offset;
	__u32 info_size;
	__u32 desc_offset;
	__u32 desc_size;
	__u32 record_size;
	__u32 metric_count;
	__u32 tile_metric_count;
	__u32 tile_count;
	__u32 row_offset;
	__u32 tile_row_offset;
	__u32 tile_row_size;
	__u32 tile_status_offset;
};

/*
 * Each ioctl argument opens with its own size. Errors mean the same everywhere:
 *
 *  ENOTTY      unknown ioctl
 *  EINVAL      the structure is too short, or a field is wrong
 *  E2BIG       the structure is longer than known and the rest is not zero
 *  EOPNOTSUPP  unknown flag, or a reserved field is not zero
 *  EPERM       the caller lacks the capability
 *  ENODEV      no such device, or it is gone
 *  ENOENT      the device has no such section
 *  EBUSY       another open file publishes for the device
 *  EEXIST      a metric's name is already taken
 */
#define ASICMON_IOCTL_TYPE 0xA7

/**
 * struct asicmon_section_find - ASICMON_SECTION_FIND: where to mmap a section
 * @size: sizeof(struct asicmon_section_find)
 * @kind: enum asicmon_section_kind
 * @handle: the device
 * @out_offset: for a read-only, shared mmap() of /dev/asicmon, which fails
 *              with ENOENT if the section was replaced or removed meanwhile
 * @out_length: for the same mmap()
 */
struct asicmon_section_find {
	__u32 size;
	__u32 kind;
	__aligned_u64 handle;
	__aligned_u64 out_offset;
	__aligned_u64 out_length;
};

#define ASICMON_SECTION_FIND _IO(ASICMON_IOCTL_TYPE, 0x40)

/**
 * struct asicmon_device_adopt - ASICMON_DEVICE_ADOPT: watch one more device
 * @size: sizeof(struct asicmon_device_adopt)
 * @flags: zero
 * @bus: "pci" or "platform"
 * @name: its name on that bus
 * @out_handle: the device, whether new or already watched
 *
 * Needs CAP_SYS_ADMIN. The device is watched until it leaves its bus.
 */
struct asicmon_device_adopt {
	__u32 size;
	__u32 flags;
	char bus[ASICMON_BUS_SIZE];
	char name[ASICMON_ID_SIZE];
	__aligned_u64 out_handle;
};

#define ASICMON_DEVICE_ADOPT _IO(ASICMON_IOCTL_TYPE, 0x41)

/**
 * struct asicmon_section_create - ASICMON_SECTION_CREATE: a new agent section
 * @size: sizeof(struct asicmon_section_create)
 * @flags: zero
 * @handle: the device
 * @descs: pointer to @metric_count descriptors, then @tile_metric_count more
 * @metric_count: at most ASICMON_MAX_METRICS
 * @tile_metric_count: at most ASICMON_MAX_TILE_METRICS
 *
 * Needs CAP_SYS_ADMIN. The section has as many tile rows as the device has
 * tiles, and replaces one that is orphaned or that this open file created.
 * It is orphaned when the file closes. A standard metric must have its
 * standard unit.
 */
struct asicmon_section_create {
	__u32 size;
	__u32 flags;
	__aligned_u64 handle;
	__aligned_u64 descs;
	__u32 metric_count;
	__u32 tile_metric_count;
};

#define ASICMON_SECTION_CREATE _IO(ASICMON_IOCTL_TYPE, 0x42)

/**
 * struct asicmon_section_publish - ASICMON_SECTION_PUBLISH: store new records
 * @size: sizeof(struct asicmon_section_publish)
 * @record_count: metric_count + tile_count * tile_metric_count
 * @handle: a device whose agent section this open file created
 * @records: pointer to the device's records, then each tile's
 *
 * Needs CAP_SYS_ADMIN. A time in the future is stored as now.
 */
struct asicmon_section_publish {
	__u32 size;
	__u32 record_count;
	__aligned_u64 handle;
	__aligned_u64 records;
};

#define ASICMON_SECTION_PUBLISH _IO(ASICMON_IOCTL_TYPE, 0x43)

/**
 * struct asicmon_device_identify - ASICMON_DEVICE_IDENTIFY: set the uuid
 * @size: sizeof(struct asicmon_device_identify)
 * @flags: zero
 * @handle: a device that is not cooperating
 * @uuid: printable ASCII
 *
 * Needs CAP_SYS_ADMIN.
 */
struct asicmon_device_identify {
	__u32 size;
	__u32 flags;
	__aligned_u64 handle;
	char uuid[ASICMON_UUID_SIZE];
};

#define ASICMON_DEVICE_IDENTIFY _IO(ASICMON_IOCTL_TYPE, 0x44)

/**
 * struct asicmon_device_child - a partition that no bus lists, such as a MIG instance
 * @size: sizeof(struct asicmon_device_child)
 * @flags: zero
 * @parent: the handle of the device that it is a part of
 * @id: printable ASCII
 * @out_handle: the child, whether new or already there
 *
 * ASICMON_CHILD_ADD lists an unmodified device with its parent's driver and
 * place; EEXIST if another device has the id. It stays until
 * ASICMON_CHILD_REMOVE, or until its parent leaves. Both need CAP_SYS_ADMIN.
 */
struct asicmon_device_child {
	__u32 size;
	__u32 flags;
	__aligned_u64 parent;
	char id[ASICMON_ID_SIZE];
	__aligned_u64 out_handle;
};

#define ASICMON_CHILD_ADD	_IO(ASICMON_IOCTL_TYPE, 0x53)
#define ASICMON_CHILD_REMOVE	_IO(ASICMON_IOCTL_TYPE, 0x54)

#endif
