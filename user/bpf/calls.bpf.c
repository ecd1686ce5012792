// SPDX-License-Identifier: GPL-2.0-only
/* One uprobe for every place of interest. What a hit means is worked out in user space. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "calls.h"

/* The kernel's struct pt_regs on x86-64. */
struct registers {
	__u64 general[16];
	__u64 ip, cs, flags, sp;
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, HIT_BUFFER_BYTES);
} hits SEC(".maps");

/* The launcher's pid namespace. */
const volatile __u64 namespace_device, namespace_inode;
__u64 lost;

SEC("uprobe")
int on_hit(struct registers *registers)
{
	struct hit *hit = bpf_ringbuf_reserve(&hits, sizeof(*hit), 0);
	struct bpf_pidns_info ids;

	if (!hit) {
		__sync_fetch_and_add(&lost, 1);
		return 0;
	}
	if (bpf_get_ns_current_pid_tgid(namespace_device, namespace_inode, &ids, sizeof(ids))) {
		ids.pid = bpf_get_current_pid_tgid();
		ids.tgid = bpf_get_current_pid_tgid() >> 32;
	}
	hit->time = bpf_ktime_get_ns();
	hit->pid = ids.tgid;
	hit->tid = ids.pid;
	hit->place = bpf_get_attach_cookie(registers);
	hit->sp = registers->sp;
	hit->flags = registers->flags;
	bpf_ringbuf_submit(hit, bpf_ringbuf_query(&hits, BPF_RB_AVAIL_DATA) > HIT_BUFFER_BYTES / 4 ?
					BPF_RB_FORCE_WAKEUP :
					BPF_RB_NO_WAKEUP);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
