/* SPDX-License-Identifier: MIT */
/*
 * Where threads are while they do not run. The kernel says exactly when each leaves a processor and
 * comes back; the stack of one that is blocked is read from outside, so it is never interrupted.
 */
#ifndef ATRACE_RECORD_SAMPLE_OFF_CPU_H
#define ATRACE_RECORD_SAMPLE_OFF_CPU_H

#include "atrace/record/sample/unwind.h"

enum thread_state {
	THREAD_RUNNING,
	THREAD_PREEMPTED,
	THREAD_BLOCKED,
};

struct sampled_thread {
	pid_t pid, tid;
	char name[16];
	bool is_named; /* in the file */
	enum thread_state state;
	int64_t left_at; /* when it stopped running */
	int64_t charged_until;
	uint32_t wait_stack; /* where it is blocked; 0 until read */
	uint32_t last_wait_stack, last_cpu_stack;
	int64_t unseen_ns; /* of waits that were over before they could be read */
	int64_t preempted_at, preempted_ns; /* since its last sample */
};

struct off_cpu {
	struct unwinder *unwinder;
	int64_t period_ns;
	uint8_t *stack;
	size_t stack_bytes;
};

void emit_sample(struct recorder *recorder, struct sampled_thread *thread, enum event_type type,
		 int64_t time, uint32_t stack, int64_t weight_ns);

void off_cpu_switch(struct off_cpu *off_cpu, struct sampled_thread *thread, enum thread_state state,
		    int64_t time);
/* The thread was sampled on a processor. */
void off_cpu_ran(struct off_cpu *off_cpu, struct sampled_thread *thread, uint32_t stack);
/* Once a period: reads the stack of a thread that has newly blocked. */
void off_cpu_look(struct off_cpu *off_cpu, struct sampled_thread *thread, const struct space *space,
		  int64_t now);
/* Emits all that is still owed. */
void off_cpu_settle(struct off_cpu *off_cpu, struct sampled_thread *thread, int64_t time);

#endif
