// SPDX-License-Identifier: GPL-2.0-only
/* Attached to the root cgroup, it is asked whenever any process opens a device node. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "gate.h"

#define MAX_ENTRIES 8192
#define MAX_LEVELS 64

enum verdict {
	DENY,
	ALLOW
};

#define HASH_MAP(name, key_bytes, value_bytes) \
	struct { \
		__uint(type, BPF_MAP_TYPE_HASH); \
		__uint(max_entries, MAX_ENTRIES); \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__uint(pinning, LIBBPF_PIN_BY_NAME); \
		__uint(key_size, key_bytes); \
		__uint(value_size, value_bytes); \
	} name SEC(".maps")

HASH_MAP(nodes, sizeof(struct gate_node), sizeof(struct gate_entry));
/* From a cgroup's id to a uid: those who may open every node. */
HASH_MAP(monitors, sizeof(__u64), sizeof(__u32));
/* The ids of the gated devices, which the next agent needs even for one that has no nodes now. */
HASH_MAP(devices, ASICMON_ID_SIZE, sizeof(__u32));

static __always_inline int is_monitor(__u64 cgroup, __u32 uid)
{
	const __u32 *admitted = bpf_map_lookup_elem(&monitors, &cgroup);

	return admitted && *admitted == uid;
}

int asicmon_gate(struct bpf_cgroup_dev_ctx *request);

SEC("cgroup/dev")
int asicmon_gate(struct bpf_cgroup_dev_ctx *request)
{
	struct gate_node node = { request->access_type & 0xffff, request->major, request->minor };
	const struct gate_entry *entry = bpf_map_lookup_elem(&nodes, &node);

	/* Making a node is harmless, and devtmpfs and containers must. */
	if (!entry || request->access_type >> 16 == BPF_DEVCG_ACC_MKNOD)
		return ALLOW;
	if (is_monitor(bpf_get_current_cgroup_id(), (__u32)bpf_get_current_uid_gid()))
		return ALLOW;
	for (int level = 0; level < MAX_LEVELS; level++) {
		__u64 cgroup = bpf_get_current_ancestor_cgroup_id(level);

		if (!cgroup)
			break;
		if (cgroup == entry->holder || is_monitor(cgroup, GATE_EVERYONE))
			return ALLOW;
	}
	return DENY;
}

char licence[] SEC("license") = "GPL";
