/* SPDX-License-Identifier: MIT */
/*
 * One host's share of a collection, in atrace-capture. It goes one way:
 *
 *   request -> targets -> outputs planned -> start -> outputs awaited -> spool -> atrace-upload
 */
#ifndef ATRACE_COLLECT_CAPTURE_H
#define ATRACE_COLLECT_CAPTURE_H

#include <sys/types.h>

#include "atrace/collect/problem.h"
#include "atrace/collect/spool.h"
#include "atrace/model/memory.h"
#include "lib/clock.h"

#define PYTORCH_TRACER "pytorch"
#define RECORD_TRACER "record"
/* How far past its deadline a trace may be while PyTorch is seen to write it */
#define WRITING_PATIENCE_MS 600000

struct request {
	const char *id, *job, *cgroup, *device, *note;
	json_int_t pid, lease, duration_ms, iterations, round_up;
	int shapes, stacks;
	json_t *tracers; /* NULL leaves the choice to us */
};

struct target {
	pid_t pid, parent;
	uint64_t start_ticks;
	int64_t threads;
	char command[64];
	json_t *rights;
};

enum output_state {
	OUTPUT_AWAITED,
	OUTPUT_FINISHED,
	OUTPUT_FAILED, /* @problem says why */
	OUTPUT_DROPPED, /* nothing came, and nothing was to be expected */
};

/* What one tracer will write about one process. */
struct output {
	/*
	 * As the spool holds it: "tracer", "pid", "start_ticks", "rights", "folder" and
	 * "deadline_ms". With a "file", the job writes that in its own mount namespace. Without,
	 * the folder is a command's alone.
	 */
	json_t *saved;
	enum output_state state;
	struct problem problem;
	int folder;
	/* Of a command */
	json_t *words;
	uint64_t capabilities;
	pid_t child;
	int log;
	bool needs_interrupt, interrupted;
};

struct capture {
	const json_t *order;
	struct request request;
	VECTOR(struct target) targets;
	VECTOR(struct output) outputs;
	json_t *tracers, *notes; /* for the caller */
	int64_t lead_ms; /* the notice that the tracers need */
	int64_t start_ms;
	struct spool_entry entry;
};

static inline int64_t realtime_ms(void)
{
	return realtime_ns() / (int64_t)NSEC_PER_MSEC;
}

static inline int64_t capture_limit(const struct capture *capture, const char *name)
{
	return json_member_integer(json_object_get(capture->order, "limits"), name);
}

static inline pid_t output_pid(const struct output *output)
{
	return (pid_t)json_member_integer(output->saved, "pid");
}

static inline bool output_is_in_job(const struct output *output)
{
	return json_object_get(output->saved, "file");
}

/* request.c */
int request_read(struct capture *capture, struct problem *problem);
bool request_names_tracer(const struct request *request, const char *name);

/* targets.c: only processes that the caller may trace are found. */
int targets_find(struct capture *capture, struct problem *problem);
/* NULL if @pid is none of them. */
const struct target *target_of(const struct capture *capture, pid_t pid);
/* As things are now: @pid or, if asked, a descendant that the caller may not trace; else 0. */
pid_t process_find_withheld(const struct capture *capture, pid_t pid, bool descendants);
/* The process's folder in /proc, or -1 if it has ended, whoever has its pid now. */
int process_open(pid_t pid, uint64_t start_ticks);
/* From its environment at its start; false if that had no such variable. */
bool process_variable(const struct target *target, const char *name, char *value, size_t size);

/* output.c */
void capture_note(struct capture *capture, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
struct output *output_add(struct capture *capture, const char *tracer, const struct target *target);
struct output *output_restore(struct capture *capture, json_t *saved);
void output_fail(struct output *output, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
bool output_process_lives(const struct output *output);
/* Each of these acts with the job's rights. */
int output_open_folder(struct output *output);
bool output_has_arrived(const struct output *output);
bool output_is_being_written(const struct output *output);
void output_clean_up(const struct output *output);
void capture_free(struct capture *capture);

/* pytorch.c. Planning fails with PROBLEM_CONFLICT if no target can be reached that way at all. */
int pytorch_plan(struct capture *capture, struct problem *problem);
void pytorch_prepare(struct capture *capture, struct output *output);
void pytorch_offer(const struct capture *capture, const struct output *output);
void pytorch_check(struct capture *capture);
/* Whether @target is not traced itself, but has started a process that is. */
bool pytorch_is_launcher(const struct capture *capture, const struct target *target);
/* Whether some target seems to be PyTorch, so that the reason for not reaching it is of use. */
bool pytorch_is_likely(const struct capture *capture);

/* command.c */
int command_plan_recorder(struct capture *capture, struct problem *problem);
int command_plan_registered(struct capture *capture, const char *name, struct problem *problem);
bool is_recorder_tracer(const char *name);
void command_prepare(struct capture *capture, struct output *output);
void command_start(const struct capture *capture, struct output *output);
void command_check(struct capture *capture, struct output *output);
/* Whether a capture that was cut short had seen this command succeed. */
bool command_had_finished(const struct capture *capture, const struct output *output);

/* gather.c: moves what has finished into the spool. On failure all stays where it was. */
int gather_outputs(struct capture *capture, struct problem *problem);

#endif
