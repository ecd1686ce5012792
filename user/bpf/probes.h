/* SPDX-License-Identifier: GPL-2.0-only */
/* What the probes of `atrace record` share: whom they follow, and where their records go. */
#ifndef BPF_PROBES_H
#define BPF_PROBES_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "atrace/kernel/records.h"
#include "kernel_types.h"

#define MAX_THREADS 65536
#define MAX_OUTSTANDING 65536
#define RING_BYTES (16 << 20)

#define HASH_MAP(name, entries, key_type, value_type) \
	struct { \
		__uint(type, BPF_MAP_TYPE_HASH); \
		__uint(max_entries, entries); \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__type(key, key_type); \
		__type(value, value_type); \
	} name SEC(".maps")

/* A raw tracepoint needs no BTF of the module that has it, and no tracefs. */
#define PROBE(tracepoint) \
	int on_##tracepoint(const __u64 *args); \
	SEC("raw_tp/" #tracepoint) int on_##tracepoint(const __u64 *args)

/* What a CPU is doing on top of its task, which is then not the one that wakes others. */
struct interruption {
	__u32 soft, hard; /* enum waker_kind */
	/* When the task, the soft and the hard interrupt last ended a job or a fence. */
	__u64 task_done, soft_done, hard_done;
};

/* Set before loading. */
const volatile bool follows_switches;
const volatile bool follows_cgroup;
const volatile bool keeps_ioctls;

/* When the last probe was attached. Until then nobody is followed. */
__u64 started;
__u64 lost;
/* The launcher's PID namespace. */
__u64 namespace;
__u32 namespace_level;

HASH_MAP(processes, MAX_THREADS, __u32, __u32);
/* By the address of the task, which survives an exec from any thread. */
HASH_MAP(threads, MAX_THREADS, __u64, struct kernel_thread);

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} cgroup SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct interruption);
} interruptions SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} ring SEC(".maps");

static __always_inline void count_lost(void)
{
	__sync_fetch_and_add(&lost, 1);
}

/* The launcher comes by on a timer: waking it would change the schedule that it records. */
static __always_inline void emit(void *record, __u32 size)
{
	if (bpf_ringbuf_output(&ring, record, size, BPF_RB_NO_WAKEUP))
		count_lost();
}

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* 0 if the launcher cannot see @task. */
static __always_inline __u32 tid_of(struct task_struct *task)
{
	struct upid *upid;
	struct pid *pid;

	if (!namespace_level)
		return BPF_CORE_READ(task, pid);
	pid = BPF_CORE_READ(task, thread_pid);
	if (BPF_CORE_READ(pid, level) < namespace_level)
		return 0;
	upid = upid_at(pid, namespace_level);
	return (__u64)BPF_CORE_READ(upid, ns) == namespace ? BPF_CORE_READ(upid, nr) : 0;
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
	return namespace_level ? tid_of(BPF_CORE_READ(task, group_leader)) :
				 BPF_CORE_READ(task, tgid);
}

static __always_inline struct kernel_thread *find_thread(struct task_struct *task)
{
	return bpf_map_lookup_elem(&threads, &task);
}

static __always_inline struct kernel_thread *add_thread(struct task_struct *task)
{
	static const struct kernel_thread blank = { .pause.header.type = KERNEL_PAUSE };
	struct kernel_thread *thread;

	bpf_map_update_elem(&threads, &task, &blank, BPF_ANY);
	thread = find_thread(task);
	if (!thread) {
		count_lost();
		return NULL;
	}
	thread->pause.header.pid = pid_of(task);
	thread->pause.header.tid = tid_of(task);
	thread->pause.header.cpu = bpf_get_smp_processor_id();
	thread->pause.on = started;
	BPF_CORE_READ_STR_INTO(&thread->pause.name, task, comm);
	return thread;
}

static __always_inline bool in_traced_process(struct task_struct *task)
{
	__u32 pid = pid_of(task);

	return bpf_map_lookup_elem(&processes, &pid);
}

/* NULL unless the running task is traced. */
static __always_inline struct kernel_thread *current_thread(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct kernel_thread *thread = find_thread(task);

	if (thread || !started)
		return thread;
	if (in_traced_process(task) ||
	    (follows_cgroup && bpf_current_task_under_cgroup(&cgroup, 0) == 1 && tid_of(task)))
		return add_thread(task);
	return NULL;
}

static __always_inline struct interruption *this_cpu(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&interruptions, &only);
}

static __always_inline __u64 *last_done(struct interruption *cpu)
{
	if (cpu->hard)
		return &cpu->hard_done;
	return cpu->soft ? &cpu->soft_done : &cpu->task_done;
}

#endif
