/* SPDX-License-Identifier: MIT */
/* The launcher as its own files see it. Sources get only the struct recorder. */
#ifndef ATRACE_RECORD_LAUNCHER_H
#define ATRACE_RECORD_LAUNCHER_H

#include <pthread.h>
#include <signal.h>

#include "atrace/record/source.h"
#include "atrace/record/tsc.h"
#include "atrace/record/writer.h"

struct record_options {
	const char *path;
	char *const *command;
	pid_t pid;
	uint64_t delay_ns, duration_ns, ring_ns;
	uint64_t max_bytes, buffer_bytes;
	bool start_paused;
};

/* The launcher's side of a struct ring, since the program can scribble on that. */
struct tap {
	struct cell *cells; /* NULL until first used */
	bool is_open, is_foreign;
	uint32_t pid, tid;
	uint64_t tail, lost;
	char name[16];
};

struct memory {
	int fd; /* -1 if programs cannot share it */
	char words[sizeof(((struct invitation *)NULL)->session)]; /* how they find it */
	uint64_t ring_bytes;
	bool use_tsc;
	int bell; /* an eventfd, readable once the doorbell has rung */
	pthread_t porter;
	bool has_porter, closing;
	pid_t keeper;
	int keeper_input;
};

struct toggle {
	int64_t time;
	bool on;
};

struct launcher {
	struct recorder recorder;
	const struct record_options *options;
	struct writer writer;
	struct event rank; /* if writer.is_rank */
	struct memory memory;
	struct tsc tsc;
	struct tap taps[SESSION_RINGS];
	uint64_t lost_without_ring;
	int epoll;
	int64_t wake_at;
	int64_t from, until; /* what --delay and --duration leave */
	VECTOR(struct toggle) toggles; /* by the program, in order of time */
	struct map notes; /* the labels of those told */
	VECTOR(char *) variables; /* NAME=VALUE, for the command */
	VECTOR(char *) libraries;
};

static inline struct launcher *launcher_of(const struct recorder *recorder)
{
	return (struct launcher *)recorder;
}

/* Records until the command exits or the time is up. Returns a status as waitpid() gives. */
int launcher_run(const struct record_options *options);

/* memory.c: sets recorder.session. Returns 0, or an errno if only the launcher can use it. */
int memory_open(struct launcher *launcher);
void memory_start_porter(struct launcher *launcher);
void memory_close(struct launcher *launcher);
void futex_wake(void *futex);

/* keeper.c: has memory->words name a process of that user. Returns false if none could be started. */
bool keeper_start(struct memory *memory, uid_t uid, gid_t gid);
void keeper_stop(struct memory *memory);

/* rings.c: takes what the threads have written. A @sweep also frees the rings of those gone. */
void rings_drain(struct launcher *launcher, bool sweep);
void rings_finish(struct launcher *launcher);

/* Reads /proc/PID/task/TID/comm. Returns false if the thread is gone. */
bool thread_name(pid_t pid, pid_t tid, char name[16]);

#endif
