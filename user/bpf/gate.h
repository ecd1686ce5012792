/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The gate's maps. They stay pinned while the agent is upgraded, so their layout is fixed. */
#ifndef BPF_GATE_H
#define BPF_GATE_H

#include <linux/asicmon.h>

#define GATE_PIN_DIR "/sys/fs/bpf/asicmon"
/* Pinned last, so the gate is whole if this is there. */
#define GATE_LINK "link"

struct gate_node {
	__u32 type; /* BPF_DEVCG_DEV_* */
	__u32 major;
	__u32 minor;
};

struct gate_entry {
	__u64 holder; /* the cgroup that may open the node, with all below it; or 0 */
	/* The rest is for the agent. */
	__u64 from_spec;
	char device[ASICMON_ID_SIZE];
};

/* As a monitor's uid: everyone in or below its cgroup. Otherwise that user, in it alone. */
#define GATE_EVERYONE 0xffffffffU

#endif
