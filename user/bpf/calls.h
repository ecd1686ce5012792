/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What calls.bpf.c tells `atrace record --instrument`. */
#ifndef BPF_CALLS_H
#define BPF_CALLS_H

#include <linux/types.h>

#define HIT_BUFFER_BYTES (16 << 20)

struct hit {
	__u64 time;
	__u32 pid, tid;
	__u32 place; /* the uprobe's cookie */
	__u32 sp;
	__u64 flags;
};

#endif
