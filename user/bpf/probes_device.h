/* SPDX-License-Identifier: GPL-2.0-only */
/* Device ioctls, any driver's fences, and the jobs and clocks of cooperating drivers. */
#include <asm/unistd.h>
#include <linux/asicmon.h>
#include <linux/stat.h>

#include "probes.h"

#define IOCTL_TYPE_TERMINAL 'T'
#define IOCTL_TYPE_DMA_BUF 'b'
#define IOCTL_TYPE_SYNC_FILE '>'

struct job_key {
	__u64 device; /* the address of its name */
	__u64 id;
	__u64 tile;
};

struct submission {
	__u64 time;
	__u32 pid, tid;
	__u64 outstanding;
};

HASH_MAP(fences, MAX_OUTSTANDING, __u64, struct kernel_fence);
HASH_MAP(submissions, MAX_OUTSTANDING, struct job_key, struct submission);

/* From a lease to a traced process that uses it. Nothing says when one ends, so old ones yield. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, __u32);
} leases SEC(".maps");

static __always_inline void start_header(struct kernel_header *header, enum kernel_record_type type,
					 const struct kernel_thread *thread)
{
	*header = (struct kernel_header){
		.type = type,
		.cpu = bpf_get_smp_processor_id(),
		.pid = thread ? thread->pause.header.pid : 0,
		.tid = thread ? thread->pause.header.tid : 0,
		.time = bpf_ktime_get_ns(),
	};
}

/* Whoever is woken from here on, by this task or interrupt, is woken for what ended at @time. */
static __always_inline void note_done(__u64 time)
{
	struct interruption *cpu = this_cpu();

	if (cpu)
		*last_done(cpu) = time;
}

static __always_inline struct file *file_of(__u32 fd)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static __always_inline bool is_for_device(struct file *file, __u32 command)
{
	__u32 type = _IOC_TYPE(command);

	if (type == ASICMON_IOCTL_TYPE || type == IOCTL_TYPE_DMA_BUF ||
	    type == IOCTL_TYPE_SYNC_FILE)
		return true;
	return type != IOCTL_TYPE_TERMINAL && S_ISCHR(BPF_CORE_READ(file, f_inode, i_mode));
}

PROBE(sys_enter)
{
	struct pt_regs *regs = (void *)args[0];
	struct kernel_thread *thread = args[1] == __NR_ioctl ? current_thread() : NULL;
	struct file *file;
	__u32 command;

	if (!thread)
		return 0;
	file = file_of(BPF_CORE_READ(regs, SYSCALL_ARG1));
	command = BPF_CORE_READ(regs, SYSCALL_ARG2);
	if (!file || !is_for_device(file, command))
		return 0;
	bpf_probe_read_kernel_str(thread->ioctl.file, KERNEL_NAME_SIZE,
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	thread->ioctl.command = command;
	thread->ioctl.start = bpf_ktime_get_ns();
	return 0;
}

PROBE(sys_exit)
{
	struct pt_regs *regs = (void *)args[0];
	struct kernel_thread *thread;

	if (BPF_CORE_READ(regs, SYSCALL_NUMBER) != __NR_ioctl)
		return 0;
	note_done(0);
	thread = find_thread((void *)bpf_get_current_task());
	if (!thread || !thread->ioctl.start)
		return 0;
	start_header(&thread->ioctl.header, KERNEL_IOCTL, thread);
	thread->ioctl.result = args[1];
	if (keeps_ioctls)
		emit(&thread->ioctl, sizeof(thread->ioctl));
	__builtin_memset(&thread->ioctl, 0, sizeof(thread->ioctl));
	return 0;
}

PROBE(dma_fence_init)
{
	const struct interruption *cpu = this_cpu();
	struct kernel_fence record = { 0 };
	const struct kernel_thread *thread;
	__u64 fence = args[0];

	if (!cpu || cpu->hard || cpu->soft || !(thread = current_thread()))
		return 0;
	start_header(&record.header, KERNEL_FENCE, thread);
	record.start = record.header.time;
	__builtin_memcpy(record.file, thread->ioctl.file, KERNEL_NAME_SIZE);
	if (bpf_map_update_elem(&fences, &fence, &record, BPF_ANY))
		count_lost();
	return 0;
}

/* Some drivers number a fence only when they emit it. */
static __always_inline void emit_fence(struct kernel_fence *record, struct dma_fence *fence)
{
	record->context = BPF_CORE_READ(fence, context);
	record->seqno = BPF_CORE_READ(fence, seqno);
	emit(record, sizeof(*record));
}

PROBE(dma_fence_signaled)
{
	struct dma_fence *fence = (void *)args[0];
	struct kernel_fence *record = bpf_map_lookup_elem(&fences, &fence);

	if (!record)
		return 0;
	record->header.time = bpf_ktime_get_ns();
	note_done(record->header.time);
	emit_fence(record, fence);
	bpf_map_delete_elem(&fences, &fence);
	return 0;
}

PROBE(dma_fence_destroy)
{
	__u64 fence = args[0];

	bpf_map_delete_elem(&fences, &fence);
	return 0;
}

PROBE(dma_fence_wait_start)
{
	struct kernel_thread *thread = current_thread();

	if (thread)
		thread->fence_wait_start = bpf_ktime_get_ns();
	return 0;
}

PROBE(dma_fence_wait_end)
{
	struct kernel_thread *thread = current_thread();
	struct kernel_fence record = { 0 };

	if (!thread || !thread->fence_wait_start)
		return 0;
	start_header(&record.header, KERNEL_FENCE_WAIT, thread);
	record.start = thread->fence_wait_start;
	__builtin_memcpy(record.file, thread->ioctl.file, KERNEL_NAME_SIZE);
	emit_fence(&record, (void *)args[0]);
	thread->fence_wait_start = 0;
	return 0;
}

/* The arguments are those in <trace/events/asicmon.h>. */
PROBE(asicmon_window_map)
{
	const struct kernel_thread *thread = current_thread();
	__u64 lease = args[2];

	if (thread && bpf_map_update_elem(&leases, &lease, &thread->pause.header.pid, BPF_ANY))
		count_lost();
	return 0;
}

PROBE(asicmon_job_submit)
{
	const struct job_key key = { .device = args[0], .tile = (__u32)args[1], .id = args[3] };
	const struct kernel_thread *thread = current_thread();
	struct submission *earlier, submission;

	if (!thread)
		return 0;
	/* Outstanding jobs with one id are kept, but cannot be told apart. */
	earlier = bpf_map_lookup_elem(&submissions, &key);
	if (earlier) {
		earlier->time = earlier->tid = 0;
		__sync_fetch_and_add(&earlier->outstanding, 1);
		return 0;
	}
	submission = (struct submission){ bpf_ktime_get_ns(), thread->pause.header.pid,
					  thread->pause.header.tid, 1 };
	if (bpf_map_update_elem(&submissions, &key, &submission, BPF_ANY))
		count_lost();
	return 0;
}

/* False unless the job is a traced process's. */
static __always_inline bool find_submitter(struct kernel_job *job, __u64 device)
{
	const struct job_key key = { .device = device, .tile = job->tile, .id = job->id };
	struct submission *submission = bpf_map_lookup_elem(&submissions, &key);
	const __u32 *holder;

	if (submission) {
		job->header.pid = submission->pid;
		job->header.tid = submission->tid;
		job->submitted = submission->time;
		__sync_fetch_and_add(&submission->outstanding, -1);
		if (!submission->outstanding)
			bpf_map_delete_elem(&submissions, &key);
		return true;
	}
	holder = bpf_map_lookup_elem(&leases, &job->lease);
	if (holder)
		job->header.pid = *holder;
	return holder;
}

PROBE(asicmon_job_done)
{
	struct kernel_job job = {
		.tile = args[1],
		.lease = args[2],
		.id = args[3],
		.start = args[5],
		.end = args[6],
		.clock_hz = args[7],
		.flags = args[8] & (KERNEL_JOB_FAILED | KERNEL_JOB_COPY),
	};

	start_header(&job.header, KERNEL_JOB, NULL);
	if (!find_submitter(&job, args[0])) {
		note_done(0);
		return 0;
	}
	bpf_probe_read_kernel_str(job.device, sizeof(job.device), (void *)args[0]);
	bpf_probe_read_kernel_str(job.name, sizeof(job.name), (void *)args[4]);
	note_done(job.header.time);
	emit(&job, sizeof(job));
	return 0;
}

PROBE(asicmon_clock)
{
	struct kernel_clock clock = {
		.header = { .type = KERNEL_CLOCK, .time = args[3] },
		.before = args[1],
		.ticks = args[2],
		.clock_hz = args[4],
		.clock_bits = args[5],
	};

	bpf_probe_read_kernel_str(clock.device, sizeof(clock.device), (void *)args[0]);
	emit(&clock, sizeof(clock));
	return 0;
}
