// SPDX-License-Identifier: MIT
#include "atrace/record/sample/off_cpu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

/* A long wait is written in pieces of this, so that a kill, a pause or a ring can divide it. */
#define PIECE_NS 50000000
/* A wait of fewer periods might have gone unseen, so it also stands for those that did. */
#define SHORT_WAIT_PERIODS 4
#define LINE_BYTES 256

void emit_sample(struct recorder *recorder, struct sampled_thread *thread, enum event_type type,
		 int64_t time, uint32_t stack, int64_t weight_ns)
{
	if (weight_ns <= 0)
		return;
	if (!thread->is_named)
		recorder_name_thread(recorder, thread->pid, thread->tid, thread->name);
	thread->is_named = true;
	recorder_emit(recorder, &(struct event){
					.type = type,
					.pid = thread->pid,
					.tid = thread->tid,
					.time = time,
					.value = stack,
					.end = weight_ns,
				});
}

static void emit_wait(struct off_cpu *off_cpu, struct sampled_thread *thread, int64_t time,
		      uint32_t stack, int64_t ns)
{
	emit_sample(off_cpu->unwinder->recorder, thread, EVENT_OFF_CPU_SAMPLE, time, stack, ns);
}

static void pay_unseen(struct off_cpu *off_cpu, struct sampled_thread *thread, int64_t time)
{
	if (thread->unseen_ns)
		emit_wait(off_cpu, thread, time,
			  thread->last_wait_stack ?: stack_with(off_cpu->unwinder, 0, "[blocked]"),
			  thread->unseen_ns);
	thread->unseen_ns = 0;
}

static void pay_preempted(struct off_cpu *off_cpu, struct sampled_thread *thread)
{
	if (thread->preempted_ns)
		emit_wait(off_cpu, thread, thread->preempted_at,
			  stack_with(off_cpu->unwinder, thread->last_cpu_stack, "[preempted]"),
			  thread->preempted_ns);
	thread->preempted_ns = 0;
}

static void charge(struct off_cpu *off_cpu, struct sampled_thread *thread, int64_t time)
{
	struct recorder *recorder = off_cpu->unwinder->recorder;
	int64_t from = thread->charged_until, ns = time - from;

	thread->charged_until = MAX(from, time);
	if (thread->state == THREAD_RUNNING || ns <= 0 || !recorder_is_on(recorder, from))
		return;
	if (!thread->preempted_ns)
		thread->preempted_at = from;
	if (thread->state == THREAD_PREEMPTED)
		thread->preempted_ns += ns;
	else if (thread->wait_stack)
		emit_wait(off_cpu, thread, from, thread->wait_stack, ns);
	else
		thread->unseen_ns += ns;
}

void off_cpu_switch(struct off_cpu *off_cpu, struct sampled_thread *thread, enum thread_state state,
		    int64_t time)
{
	/* Whatever it seemed to be doing, a thread that leaves a processor was running. */
	if (state == THREAD_RUNNING)
		charge(off_cpu, thread, time);
	if (thread->wait_stack && time - thread->left_at < SHORT_WAIT_PERIODS * off_cpu->period_ns)
		pay_unseen(off_cpu, thread, time);
	if (thread->unseen_ns >= PIECE_NS)
		pay_unseen(off_cpu, thread, time);
	thread->state = state;
	thread->left_at = thread->charged_until = time;
	thread->wait_stack = 0;
}

void off_cpu_ran(struct off_cpu *off_cpu, struct sampled_thread *thread, uint32_t stack)
{
	thread->state = THREAD_RUNNING;
	thread->last_cpu_stack = stack;
	pay_preempted(off_cpu, thread);
}

/* "running", or a system call and its arguments, and then the sp and pc. */
static bool read_position(int fd, char line[LINE_BYTES], struct registers *registers)
{
	ssize_t length = pread(fd, line, LINE_BYTES - 1, 0);
	const char *pc, *sp;

	line[MAX(length, 0)] = '\0';
	pc = strrchr(line, ' ');
	sp = pc ? memrchr(line, ' ', pc - line) : NULL;
	if (!sp)
		return false;
	*registers = (struct registers){ .known = 1 << REGISTER_SP | 1 << REGISTER_PC };
	registers->values[REGISTER_SP] = strtoull(sp, NULL, 16);
	registers->values[REGISTER_PC] = strtoull(pc, NULL, 16);
	return registers->values[REGISTER_PC];
}

/* Returns 0 if the thread is not blocked, or did not stay so while its stack was copied. */
static uint32_t read_stack(struct off_cpu *off_cpu, const struct sampled_thread *thread,
			   const struct space *space, int fd)
{
	struct iovec ours = { off_cpu->stack, off_cpu->stack_bytes }, theirs = ours;
	char before[LINE_BYTES], after[LINE_BYTES];
	struct registers registers;
	ssize_t size;

	if (!read_position(fd, before, &registers))
		return 0;
	theirs.iov_base = (void *)registers.values[REGISTER_SP];
	size = process_vm_readv(thread->tid, &ours, 1, &theirs, 1, 0);
	if (size < 0 || !read_position(fd, after, &registers) || strcmp(before, after))
		return 0;
	return unwind(off_cpu->unwinder, space, registers,
		      &(struct stack){ registers.values[REGISTER_SP], off_cpu->stack, size });
}

static void find_wait(struct off_cpu *off_cpu, struct sampled_thread *thread,
		      const struct space *space)
{
	char path[64];
	int fd, error;

	(void)snprintf(path, sizeof(path), "/proc/%d/task/%d/syscall", thread->pid, thread->tid);
	errno = 0;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	thread->wait_stack = fd < 0 ? 0 : read_stack(off_cpu, thread, space, fd);
	error = errno;
	if (fd >= 0)
		close(fd);
	if (thread->wait_stack)
		thread->last_wait_stack = thread->wait_stack;
	else if (error == EPERM || error == EACCES)
		thread->wait_stack = stack_with(off_cpu->unwinder, 0, "[blocked]");
	/* Yama refuses like this. EACCES may only mean that the thread is exiting. */
	if (!thread->last_wait_stack && error == EPERM)
		recorder_note(
			off_cpu->unwinder->recorder,
			"stacks of blocked threads are missing: it takes the right to ptrace them");
}

void off_cpu_look(struct off_cpu *off_cpu, struct sampled_thread *thread, const struct space *space,
		  int64_t now)
{
	struct recorder *recorder = off_cpu->unwinder->recorder;
	bool is_on = recorder_is_on(recorder, now);

	if (thread->state == THREAD_BLOCKED && !thread->wait_stack && is_on)
		find_wait(off_cpu, thread, space);
	if (now - thread->charged_until >= PIECE_NS || !is_on ||
	    !recorder_is_on(recorder, thread->charged_until))
		charge(off_cpu, thread, now);
}

void off_cpu_settle(struct off_cpu *off_cpu, struct sampled_thread *thread, int64_t time)
{
	charge(off_cpu, thread, time);
	pay_unseen(off_cpu, thread, time);
	pay_preempted(off_cpu, thread);
}
