/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows the process tree, and each of its threads on and off the CPU. */
#include <asm/unistd.h>
#include <linux/futex.h>

#include "probes.h"

#define TIMER_SOFTIRQ 1
/* What the C library's locks hold while they have waiters. */
#define LOCK_CONTENDED 2

#define RECENT_RUNS 8

/* The last tasks that a CPU ran, traced or not. The idle task has no name. */
struct runs {
	struct {
		__u64 start, end;
		char name[KERNEL_COMM_SIZE];
	} recent[RECENT_RUNS];
	__u64 last_switch, count;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct runs);
} cpu_runs SEC(".maps");

PROBE(sched_process_fork)
{
	struct task_struct *task = (void *)args[1];
	const struct kernel_thread *parent = current_thread();
	struct kernel_thread *child;
	__u32 pid;

	if (!parent)
		return 0;
	pid = pid_of(task);
	if (bpf_map_update_elem(&processes, &pid, &pid, BPF_ANY))
		count_lost();
	child = add_thread(task);
	if (!child)
		return 0;
	child->pause.on = child->pause.off = child->pause.ready = bpf_ktime_get_ns();
	child->pause.reason = PAUSE_NEW;
	child->pause.waker_kind = WAKER_THREAD;
	child->pause.waker_pid = parent->pause.header.pid;
	child->pause.waker_tid = parent->pause.header.tid;
	bpf_get_current_comm(child->pause.waker, KERNEL_COMM_SIZE);
	return 0;
}

/* A thread that calls exec takes the id of its process. */
PROBE(sched_process_exec)
{
	struct kernel_thread *thread = current_thread();

	if (thread)
		thread->pause.header.tid = thread->pause.header.pid;
	return 0;
}

/* The thread itself is followed to its last switch, as it has yet to wake those who wait for it. */
PROBE(sched_process_exit)
{
	struct task_struct *task = (void *)args[0];
	const struct kernel_thread *thread = current_thread();

	if (thread && !BPF_CORE_READ(task, signal, live.counter))
		bpf_map_delete_elem(&processes, &thread->pause.header.pid);
	return 0;
}

static __always_inline enum pause_reason futex_reason(const struct pt_regs *regs)
{
	__u32 operation = regs->SYSCALL_ARG2 & FUTEX_CMD_MASK;

	if (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
	    (operation == FUTEX_WAIT && (__u32)regs->SYSCALL_ARG3 == LOCK_CONTENDED))
		return PAUSE_LOCK;
	return PAUSE_FUTEX;
}

static __always_inline enum pause_reason reason_to_block(__u32 state)
{
	const struct pt_regs *regs = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());

	if (state & TASK_STOPPED_OR_TRACED)
		return PAUSE_STOPPED;
	switch (regs->SYSCALL_NUMBER) {
	case __NR_futex:
		return futex_reason(regs);
	case __NR_flock:
		return PAUSE_LOCK;
	case __NR_nanosleep:
	case __NR_clock_nanosleep:
		return PAUSE_SLEEP;
#ifdef __NR_poll
	case __NR_poll:
	case __NR_select:
	case __NR_epoll_wait:
#endif
	case __NR_ppoll:
	case __NR_pselect6:
	case __NR_epoll_pwait:
		return PAUSE_POLL;
	case __NR_ioctl:
		return PAUSE_IOCTL;
#ifdef __NR_vfork
	case __NR_vfork:
#endif
	case __NR_wait4:
	case __NR_waitid:
		return PAUSE_CHILD;
	default:
		return state & TASK_UNINTERRUPTIBLE ? PAUSE_IO : PAUSE_OTHER;
	}
}

static __always_inline void forget_waker(struct kernel_pause *pause)
{
	pause->ready = pause->done = 0;
	pause->waker_kind = WAKER_UNKNOWN;
	pause->waker_pid = pause->waker_tid = 0;
	__builtin_memset(pause->waker, 0, KERNEL_COMM_SIZE);
}

static __always_inline void bury(struct task_struct *task)
{
	struct kernel_thread *thread = find_thread(task);

	if (!thread)
		return;
	if (follows_switches) {
		forget_waker(&thread->pause);
		thread->pause.header.time = bpf_ktime_get_ns();
		thread->pause.off = thread->pause.ready = thread->pause.header.time;
		bpf_get_current_comm(thread->pause.name, KERNEL_COMM_SIZE);
		emit(&thread->pause, sizeof(thread->pause));
	}
	bpf_map_delete_elem(&threads, &task);
}

/* A waker on another CPU can come just before this, so what it wrote must stay. */
static __always_inline void switch_out(bool preempted, __u32 state, const struct runs *runs)
{
	struct kernel_thread *thread = current_thread();

	if (!thread)
		return;
	/* A thread that is new to us may have been off the CPU when recording began. */
	if (thread->pause.on < runs->last_switch)
		thread->pause.on = runs->last_switch;
	thread->pause.off = bpf_ktime_get_ns();
	thread->pause.reason = preempted || !state ? PAUSE_PREEMPTED : reason_to_block(state);
	bpf_get_current_comm(thread->pause.name, KERNEL_COMM_SIZE);
}

static __always_inline void end_run(struct runs *runs, __u64 now)
{
	typeof(&runs->recent[0]) run = &runs->recent[runs->count++ & (RECENT_RUNS - 1)];

	run->start = runs->last_switch;
	run->end = runs->last_switch = now;
	run->name[0] = '\0';
	if ((__u32)bpf_get_current_pid_tgid())
		bpf_get_current_comm(run->name, KERNEL_COMM_SIZE);
}

/* The last to run is often only a short kernel worker that made the scheduler choose again. */
static __always_inline void find_rival(const struct runs *runs, struct kernel_pause *pause)
{
	__s64 longest = 0;

	for (int i = 0; i < RECENT_RUNS; i++) {
		__u64 start = runs->recent[i].start;
		__s64 overlap = runs->recent[i].end - (start > pause->ready ? start : pause->ready);

		if (overlap > longest) {
			longest = overlap;
			__builtin_memcpy(pause->rival, runs->recent[i].name, KERNEL_COMM_SIZE);
		}
	}
}

static __always_inline void switch_in(struct task_struct *task, const struct runs *runs)
{
	struct kernel_thread *thread = find_thread(task);
	struct kernel_pause *pause;

	if (!thread)
		return;
	pause = &thread->pause;
	pause->header.time = runs->last_switch;
	if (pause->reason == PAUSE_PREEMPTED) {
		forget_waker(pause);
		pause->ready = pause->off;
	}
	if (!pause->ready)
		pause->ready = pause->header.time;
	if (pause->ready < pause->off)
		pause->ready = pause->off;
	find_rival(runs, pause);
	if (pause->off)
		emit(pause, sizeof(*pause));

	forget_waker(pause);
	__builtin_memset(pause->rival, 0, KERNEL_COMM_SIZE);
	pause->header.cpu = bpf_get_smp_processor_id();
	pause->on = pause->header.time;
	pause->off = 0;
	pause->reason = PAUSE_OTHER;
}

PROBE(sched_switch)
{
	struct interruption *cpu = this_cpu();
	__u32 state = args[3], only = 0;
	struct runs *runs = bpf_map_lookup_elem(&cpu_runs, &only);

	if (!cpu || !runs)
		return 0;
	*cpu = (struct interruption){ 0 };
	if (state & TASK_DEAD)
		bury((void *)args[1]);
	else if (follows_switches)
		switch_out(args[0], state, runs);
	if (follows_switches) {
		end_run(runs, bpf_ktime_get_ns());
		switch_in((void *)args[2], runs);
	}
	return 0;
}

/* Unlike sched_wakeup, this runs where the waker does. */
PROBE(sched_waking)
{
	struct task_struct *task = (void *)args[0];
	struct kernel_thread *thread = find_thread(task);
	struct interruption *cpu = this_cpu();
	const struct kernel_thread *waker;

	/* It has slept since before the recording, unless it is only about to. */
	if (!thread && in_traced_process(task) && (thread = add_thread(task)))
		thread->pause.off = started;
	if (!thread || !cpu)
		return 0;
	forget_waker(&thread->pause);
	thread->pause.ready = bpf_ktime_get_ns();
	thread->pause.done = *last_done(cpu);
	if (cpu->hard || cpu->soft || !(__u32)bpf_get_current_pid_tgid()) {
		thread->pause.waker_kind = cpu->hard ?: cpu->soft ?: WAKER_INTERRUPT;
		return 0;
	}
	thread->pause.waker_kind = WAKER_THREAD;
	bpf_get_current_comm(thread->pause.waker, KERNEL_COMM_SIZE);
	waker = current_thread();
	if (waker) {
		thread->pause.waker_pid = waker->pause.header.pid;
		thread->pause.waker_tid = waker->pause.header.tid;
	}
	return 0;
}

static __always_inline int set_hard(enum waker_kind kind)
{
	struct interruption *cpu = this_cpu();

	if (cpu) {
		cpu->hard = kind;
		cpu->hard_done = 0;
	}
	return 0;
}

static __always_inline int set_soft(enum waker_kind kind)
{
	struct interruption *cpu = this_cpu();

	if (cpu) {
		cpu->soft = kind;
		cpu->soft_done = 0;
	}
	return 0;
}

PROBE(irq_handler_entry)
{
	return set_hard(WAKER_INTERRUPT);
}

PROBE(irq_handler_exit)
{
	return set_hard(WAKER_UNKNOWN);
}

/* The tick also finds a thread that never leaves its CPU. */
PROBE(hrtimer_expire_entry)
{
	current_thread();
	return set_hard(WAKER_TIMER);
}

PROBE(hrtimer_expire_exit)
{
	return set_hard(WAKER_UNKNOWN);
}

PROBE(softirq_entry)
{
	return set_soft((__u32)args[0] == TIMER_SOFTIRQ ? WAKER_TIMER : WAKER_INTERRUPT);
}

PROBE(softirq_exit)
{
	return set_soft(WAKER_UNKNOWN);
}
