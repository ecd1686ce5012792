/* SPDX-License-Identifier: MIT */
/*
 * What is recorded. The traced program (runtime/runtime.h) and the launcher's sources
 * (record/recorder.h) emit the same struct event, and the reader (formats/recording.h) gets it back.
 * The numbers here are in stored files: add to them, and never change one.
 */
#ifndef ATRACE_WIRE_EVENT_H
#define ATRACE_WIRE_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * A label is a kind, a category and a name, interned as one number that holds in every process of
 * a recording. Label 0 is empty. The kind says what a slice with that label is.
 */
enum label_kind {
	LABEL_TEXT = 0, /* anything but a slice: a track, a clock, a key, a counter */
	LABEL_OVERHEAD = 1,
	LABEL_STEP = 2,
	LABEL_REGION = 3,
	LABEL_FUNCTION = 4,
	LABEL_OPERATOR = 5,
	LABEL_CALL = 6, /* into a runtime or driver; launches the device work of its correlation */
	/* The rest need event.track. */
	LABEL_COMPUTE = 7,
	LABEL_COMMUNICATION = 8,
	LABEL_MEMORY = 9,
	LABEL_SYNC = 10,
	LABEL_DEVICE_REGION = 11,
	LABEL_KINDS,
};

enum event_type {
	/* A thread's BEGINs and ENDs nest. Either may give the correlation, and both args. */
	EVENT_BEGIN = 1,
	/*
	 * Closes the innermost open slice with @label. A label without a name stands for any of its
	 * category, and 0 for any at all.
	 */
	EVENT_END = 2,
	EVENT_SLICE = 3, /* from @time to @end */
	EVENT_MARK = 4,
	EVENT_COUNTER = 5, /* @reading; the label's name is the counter, its category the series */
	/* When @clock read @value, the host's was between @time and @end. 0 is an unknown bound. */
	EVENT_CLOCK = 6,
	EVENT_LOST = 7, /* @value events were dropped */
	EVENT_NOTE = 8, /* the label's name says what the recording lacks, and why */
	EVENT_PROCESS = 9, /* @pid is called @label */
	EVENT_THREAD = 10, /* @tid is called @label */
	/* @pid is rank @value of @end. From here on its events go to a file of its own. */
	EVENT_RANK = 11,
	EVENT_GONE = 12, /* @tid had exited, or run another program, by @time */
	EVENT_PAUSE = 13,
	EVENT_RESUME = 14,
	EVENT_FRAME = 15, /* stack @value is function @label, called from stack @end, or 0 */
	EVENT_CPU_SAMPLE = 16, /* stack @value stands for @end nanoseconds on a processor */
	EVENT_OFF_CPU_SAMPLE = 17, /* the same, for time off any processor */
	EVENT_CONTEXT = 18, /* the innermost open slice has these args and correlation too */
	EVENT_AWAIT = 19, /* the innermost open slice waits for the work of @correlation */

	/* Each range has a struct recording_part that reads it. */
	EVENT_FIRST_PROBE = 32,
	EVENT_ENTER = 32, /* from an inline probe: @label is the site, @value the low half of rsp */
	EVENT_EXIT = 33,
	EVENT_LAST_PROBE = 47,

	EVENT_FIRST_KERNEL = 64,
	/* A thread's states, from @time to @end. Device work goes by the time at which it was reported. */
	EVENT_RUNNING = 64, /* on processor @value */
	EVENT_QUEUED = 65, /* ready to run; @label names who had the processor, if anyone did */
	/*
	 * The label's category says on what, and its name who ended it. @value is that thread's
	 * pid << 32 | tid if it is traced, and @correlation the work whose end it announced.
	 */
	EVENT_BLOCKED = 66,
	EVENT_WORK = 67, /* an EVENT_SLICE on a device, which the kernel reported at @value */
	EVENT_SUBMIT = 68, /* the thread queued work @value, in a system call */
	EVENT_WORK_WAIT = 69, /* an EVENT_SLICE in which the thread waited for work @value */
	EVENT_LAST_KERNEL = 95,
};

#define EVENT_MAX_ARGS 16
/* Longer texts are cut. */
#define EVENT_MAX_TEXT 200

struct event_arg {
	uint32_t key; /* a label */
	const char *text; /* if NULL, the value is @number */
	int64_t number;
};

/* Fields that are 0 take no room. */
struct event {
	uint32_t type;
	uint32_t label;
	/* The runtime fills these in. The launcher's events about no process leave them 0. */
	uint32_t pid, tid;
	/*
	 * 0 for the thread. Else a label: its category names the device (or any group of tracks),
	 * its name the queue. Slices that are not of a device kind make it an async track.
	 */
	uint32_t track;
	/*
	 * 0 if @time and @end are on CLOCK_MONOTONIC. Else a label that names a device's clock, which
	 * counts nanoseconds; the reader moves them to the host's by that clock's EVENT_CLOCKs.
	 */
	uint32_t clock;
	int64_t time; /* 0 for now, except in EVENT_CLOCK */
	int64_t end;
	int64_t correlation; /* 0 for none; it holds across the processes of a file */
	union {
		int64_t value;
		double reading;
	};
	/* Describes other events: kept while paused, however old in a ring, and in every file. */
	bool lasting;
	uint32_t arg_count;
	const struct event_arg *args;
};

#endif
