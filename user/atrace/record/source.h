/* SPDX-License-Identifier: MIT */
/* Something that `atrace record` records. Each has a line in sources.c, and keeps its own state. */
#ifndef ATRACE_RECORD_SOURCE_H
#define ATRACE_RECORD_SOURCE_H

#include <getopt.h>

#include "atrace/record/recorder.h"

/* Any member may be NULL. All are called on one thread, in this order, whatever the options. */
struct source {
	const char *help; /* its lines of --help, with the text from column 28 */
	const struct option *options; /* long ones, ended by zeros; their values are its own */
	/* Returns 0, or what usage_error("record", ...) does. */
	int (*option)(int value, const char *argument);
	/* To do something else than record: returns an exit status, or -1 to go on. Needs no -o. */
	int (*instead)(char *const *command, pid_t pid);
	/* After the last option, before the file is made. @attaching is for --pid. Returns the same. */
	int (*check)(bool attaching);
	/*
	 * Before the command is forked: the time for recorder_setenv() and recorder_preload().
	 * This and @start return 0, or -1 having logged why nothing can be recorded. What is merely
	 * missing gets a recorder_note() instead.
	 */
	int (*prepare)(struct recorder *recorder);
	/* recorder->pid is known. A command has been forked, and waits to exec until all have run. */
	int (*start)(struct recorder *recorder);
	/* The capabilities for perf and eBPF are gone: from here on, read what the program controls. */
	void (*begin)(struct recorder *recorder);
	/* When a descriptor given to recorder_watch() is readable, and at least every 50 ms. */
	void (*drain)(struct recorder *recorder);
	/*
	 * A run of a thread's CELL_ENTERs and CELL_EXITs, in order, with times on CLOCK_MONOTONIC.
	 * Returns false to have them written as events. An empty run says that the thread is gone.
	 */
	bool (*take_probes)(struct recorder *recorder, uint32_t pid, uint32_t tid,
			    const struct cell *cells, size_t count);
	/* If @pc is in code that the source put into @pid, gives the place that it stands in for. */
	void (*original_pc)(pid_t pid, uint64_t *pc, uint64_t *sp);
	/*
	 * After the last drain, while events can still be emitted; even after a failure, if @prepare
	 * had its turn. A command has exited by now. Frees everything.
	 */
	void (*finish)(struct recorder *recorder);
};

/* Ended by NULL. */
extern const struct source *const sources[];

#endif
