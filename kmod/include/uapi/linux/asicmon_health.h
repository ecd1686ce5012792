/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * Taking devices out of service, resetting them and testing them. These ioctls
 * on /dev/asicmon need CAP_SYS_ADMIN, and follow the rules in <linux/asicmon.h>.
 */
#ifndef _UAPI_LINUX_ASICMON_HEALTH_H
#define _UAPI_LINUX_ASICMON_HEALTH_H

#include <linux/asicmon_lease.h>

/* The whole device, and its children, are withdrawn. */
#define ASICMON_VERDICT_WITHDRAWN 0x1

/**
 * struct asicmon_device_verdict - ASICMON_DEVICE_VERDICT: the agent's whole view of a device
 * @size: sizeof(struct asicmon_device_verdict)
 * @flags: ASICMON_VERDICT_*
 * @handle: the device
 * @health: enum asicmon_health, shown unless the hardware failed. It has no
 *          effect on leases, and is unknown again once this open file closes
 * @reserved: zero
 * @withdrawn_tiles: tile N is bit N % 64 of word N / 64; EINVAL past the last tile
 *
 * What is withdrawn goes to no new lease until a later verdict says otherwise,
 * and its holder is told. The first verdict clears ASICMON_DEVICE_UNVERIFIED.
 */
struct asicmon_device_verdict {
	__u32 size;
	__u32 flags;
	__aligned_u64 handle;
	__u32 health;
	__u32 reserved;
	__aligned_u64 withdrawn_tiles[ASICMON_MAX_TILES / 64];
};

#define ASICMON_DEVICE_VERDICT _IO(ASICMON_IOCTL_TYPE, 0x50)

/* Revoke the leases in the way. */
#define ASICMON_SERVICE_FORCE 0x1

#define ASICMON_TEST_COMPUTE	0x1
#define ASICMON_TEST_MEMORY	0x2

/**
 * struct asicmon_device_service - ASICMON_DEVICE_RESET and ASICMON_DEVICE_TEST
 * @size: sizeof(struct asicmon_device_service)
 * @flags: ASICMON_SERVICE_*
 * @handle: the device
 * @tile: an index, or ASICMON_ALL_TILES
 * @out_failed: the ASICMON_TEST_* that failed on @out_tile; 0 if all passed
 * @out_tile: the first tile that failed a test
 * @reserved: zero
 *
 * Both hold a maintenance lease while they run, and may take long. They fail
 * with EBUSY if a tile is held, EOPNOTSUPP if the driver cannot do it, and EIO
 * if it tried in vain. A reset clears the tiles' "hung" and "failed", and with
 * ASICMON_ALL_TILES the failure that the driver reported for the device.
 */
struct asicmon_device_service {
	__u32 size;
	__u32 flags;
	__aligned_u64 handle;
	__s32 tile;
	__u32 out_failed;
	__u32 out_tile;
	__u32 reserved;
};

#define ASICMON_DEVICE_RESET	_IO(ASICMON_IOCTL_TYPE, 0x51)
#define ASICMON_DEVICE_TEST	_IO(ASICMON_IOCTL_TYPE, 0x52)

#endif
