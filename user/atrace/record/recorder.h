/* SPDX-License-Identifier: MIT */
/* What the launcher does for its sources. Only its main thread may call these. */
#ifndef ATRACE_RECORD_RECORDER_H
#define ATRACE_RECORD_RECORDER_H

#include <sys/types.h>

#include "atrace/wire/session.h"

struct recorder {
	char *const *command; /* NULL with --pid */
	pid_t pid; /* the command's, or the one attached to */
	const char *path; /* of the output */
	int64_t start_ns;
	struct session *session;
};

/* CLOCK_MONOTONIC. */
int64_t recorder_now(void);

uint32_t recorder_label(struct recorder *recorder, enum label_kind kind, const char *category,
			const char *name);

/*
 * Writes an event to the file of its pid, or with none to every file. Events may come in any order,
 * but for a thread's BEGINs and ENDs. Pauses, the ring and a full disk need no care.
 */
void recorder_emit(struct recorder *recorder, const struct event *given);

/* Writes a lasting chunk of at most CHUNK_MAX_BYTES, after all that was emitted. */
void recorder_chunk(struct recorder *recorder, uint32_t type, pid_t pid, const void *payload,
		    size_t length);

/* The same for a chunk of events, none later than now, which a ring may drop. */
void recorder_passing_chunk(struct recorder *recorder, uint32_t type, pid_t pid,
			    const void *payload, size_t length);

/* Names a thread, and its process too if it is the first. */
void recorder_name_thread(struct recorder *recorder, pid_t pid, pid_t tid, const char *name);

/* Counts events that were dropped. */
void recorder_lost(struct recorder *recorder, pid_t pid, uint64_t count);

/* Says what the recording will lack and why: now, and whenever the file is read. */
void recorder_note(struct recorder *recorder, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Whether @time lies outside every pause, delay and duration. */
bool recorder_is_on(const struct recorder *recorder, int64_t time);

/* Has the sources drained whenever @fd is readable, until it is closed or hangs up. */
void recorder_watch(struct recorder *recorder, int fd);

/* Has the sources drained again no later than @time. */
void recorder_wake_at(struct recorder *recorder, int64_t time);

/* These change the command's environment, and not the launcher's. */
void recorder_setenv(struct recorder *recorder, const char *name, const char *value);
/* Adds to a list with colons, such as LD_AUDIT, after what the user has there. */
void recorder_append_env(struct recorder *recorder, const char *name, const char *value);

/* The absolute path of lib/asicmon/@name, valid to the end; NULL if it was not built. */
const char *recorder_library(struct recorder *recorder, const char *name);
/* Adds that library to LD_PRELOAD. Returns false if it was not built, or cannot be. */
bool recorder_preload(struct recorder *recorder, const char *name);

#endif
