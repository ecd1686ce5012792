/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * The generic netlink family. Documentation/netlink/asicmon.yaml is the
 * contract, and gives each attribute's type and meaning.
 */
#ifndef _UAPI_LINUX_ASICMON_NETLINK_H
#define _UAPI_LINUX_ASICMON_NETLINK_H

#include <linux/asicmon.h>

#define ASICMON_FAMILY_NAME	"asicmon"
#define ASICMON_FAMILY_VERSION	1

#define ASICMON_MCGRP_EVENTS	"events"

/* What a tile is doing, in the order of its time metrics. */
enum asicmon_activity {
	ASICMON_ACTIVITY_IDLE,
	ASICMON_ACTIVITY_EXEC,
	ASICMON_ACTIVITY_PROGRAM_LOAD,
	ASICMON_ACTIVITY_ARGUMENT_LOAD,
	ASICMON_ACTIVITY_CHECKPOINT,
	ASICMON_ACTIVITY_QUIESCE,
};

enum {
	ASICMON_A_PAD = 1,
	ASICMON_A_HANDLE,		/* u64 */
	ASICMON_A_ID,			/* string */
	ASICMON_A_EPOCH,		/* u64 */
	ASICMON_A_EVENT_NUMBER,		/* u64 */
	ASICMON_A_DEVICE_FLAGS,		/* u32 */
	ASICMON_A_HEALTH,		/* u32 */
	ASICMON_A_NUMA_NODE,		/* s32 */
	ASICMON_A_PCI_VENDOR,		/* u16 */
	ASICMON_A_PCI_DEVICE,		/* u16 */
	ASICMON_A_PCI_CLASS,		/* u32 */
	ASICMON_A_BUS,			/* string */
	ASICMON_A_DRIVER,		/* string */
	ASICMON_A_UUID,			/* string */
	ASICMON_A_PARENT,		/* string */
	ASICMON_A_PCIE_SWITCH,		/* string */
	ASICMON_A_TILE_COUNT,		/* u32 */
	ASICMON_A_AGENT_GENERATION,	/* u32 */
	ASICMON_A_TILE,			/* u32 */
	ASICMON_A_ACTIVITY,		/* u32 */
	ASICMON_A_NAME,			/* string */
	ASICMON_A_UNIT,			/* string */
	ASICMON_A_METRIC_FLAGS,		/* u32 */
	ASICMON_A_EXPONENT,		/* s32 */
	ASICMON_A_VALUE,		/* s64 */
	ASICMON_A_STATUS,		/* u32 */
	ASICMON_A_REASON,		/* u32 */
	ASICMON_A_AGE_NS,		/* u64 */
	ASICMON_A_PCIE_CORRECTABLE,	/* u64 */
	ASICMON_A_PCIE_NONFATAL,	/* u64 */
	ASICMON_A_PCIE_FATAL,		/* u64 */

	__ASICMON_A_MAX,
	ASICMON_A_MAX = (__ASICMON_A_MAX - 1)
};

enum {
	ASICMON_CMD_DEVICE_GET = 1,
	ASICMON_CMD_TILE_GET,
	ASICMON_CMD_METRIC_GET,
	ASICMON_CMD_DEVICE_ADD_NTF,
	ASICMON_CMD_DEVICE_DEL_NTF,
	ASICMON_CMD_DEVICE_CHANGE_NTF,
	ASICMON_CMD_PCIE_ERROR_NTF,

	__ASICMON_CMD_MAX,
	ASICMON_CMD_MAX = (__ASICMON_CMD_MAX - 1)
};

#endif
