/* SPDX-License-Identifier: MIT */
/*
 * The one event model. Readers fill it through build.h; analyses and writers read only this.
 *
 * Times are nanoseconds from trace.base_ns, which is the earliest event of any rank. Names are ids
 * in trace.strings. Everything else refers to things by index, or NONE. Slices stay in the order
 * in which they were read; each track lists its own in order of time.
 */
#ifndef ATRACE_MODEL_TRACE_H
#define ATRACE_MODEL_TRACE_H

#include "atrace/model/map.h"
#include "atrace/model/repairs.h"
#include "atrace/model/strings.h"
#include "atrace/model/tally.h"

#define NO_CORRELATION (-1)
#define NO_STREAM (-1)

/* Of slices that start and end together, the earlier kind holds the later. */
enum slice_kind {
	SLICE_OTHER, /* the profiler's own spans and overhead: never work */
	SLICE_STEP,
	SLICE_ANNOTATION, /* a user's region, on a host or an async track */
	SLICE_FUNCTION, /* a Python frame, a traced call, or a slice of unknown meaning */
	SLICE_OPERATOR,
	SLICE_RUNTIME, /* a call into the device's runtime or driver */
	/* The rest lie on device tracks. The first three are the activities. */
	SLICE_COMPUTE,
	SLICE_COMMUNICATION,
	SLICE_MEMORY,
	SLICE_SYNC, /* see struct wait */
	SLICE_DEVICE_ANNOTATION,
	SLICE_KINDS,
};

struct slice {
	int64_t start;
	int64_t end; /* never before @start */
	int64_t correlation; /* joins a host call to its device work, within a rank */
	uint32_t name; /* as the file has it */
	uint32_t type; /* what summaries group by: an operator's type, else @name */
	uint32_t track;
	/* Host tracks only: the innermost slice that holds all of this one. Siblings may overlap. */
	uint32_t parent;
	/* Device tracks only: the host slice that asked for this. A graph launch asks for many. */
	uint32_t launcher;
	uint32_t category : 24;
	uint32_t kind : 8;
};

enum track_kind {
	TRACK_HOST, /* a thread */
	TRACK_DEVICE, /* a stream, queue or tile; its slices may overlap */
	TRACK_ASYNC, /* spans that belong to no thread; they may overlap */
	TRACK_KINDS,
};

struct track {
	enum track_kind kind;
	uint32_t rank;
	/* Strings, since files mix 7, "7" and "stream 7". A device's tracks share @pid. */
	uint32_t pid;
	uint32_t tid;
	uint32_t process_name;
	uint32_t process_label;
	uint32_t thread_name;
	int64_t stream;
	/* By start, and a holder before what it holds. */
	uint32_t *slices;
	size_t slice_count;
};

/* One file: a process of a job, or several that were recorded together. */
struct rank {
	uint32_t path;
	uint32_t host; /* "" if the file does not say */
	int64_t number; /* the job's own; else the file's place among those read */
	bool numbered; /* whether the file gave @number */
	bool is_recording; /* atrace record wrote it */
	int64_t world_size; /* 0 if unknown */
	int64_t file_base_ns; /* what the file's own timestamps counted from */
	int64_t start, end;
	/* Its part of the trace's arrays. */
	uint32_t first_slice, slice_count;
	uint32_t first_track, track_count;
	uint32_t first_step, step_count;
	uint64_t lost_events; /* by the recorder */
	struct repair repairs[REPAIR_KINDS];
};

/* An iteration. A rank's steps are in order of time. */
struct step {
	uint32_t name; /* the slice's, numbered if it has no number of its own */
	uint32_t slice;
	int64_t start, end;
	int64_t work_end; /* @end, or that of the last activity launched in it if later */
};

enum wait_kind {
	WAIT_STREAM, /* the host waits for all work on @on_track */
	WAIT_DEVICE, /* the host waits for every track with the record's pid */
	WAIT_EVENT, /* the host waits for what was launched on @on_track before @recorded_by */
	WAIT_STREAM_EVENT, /* later work on the record's own track waits for the same */
};

/* What a sync record waited for. The record's launcher is the host call that asked. */
struct wait {
	enum wait_kind kind;
	uint32_t slice;
	uint32_t on_track;
	uint32_t recorded_by; /* the host call that recorded the event */
};

/* An arrow between two slices. */
struct flow {
	uint32_t name, category;
	uint32_t from, to;
	int64_t from_time, to_time;
};

struct instant {
	int64_t time;
	uint32_t name, category;
	uint32_t track;
	uint32_t args; /* in trace.details */
	char scope; /* 't'hread, 'p'rocess or 'g'lobal */
};

/* One reading of one series. */
struct counter {
	int64_t time;
	double value;
	uint32_t name, series;
	uint32_t track;
};

/* A node in the tree of sampled call stacks. A caller has a lower index than its callees. */
struct frame {
	uint32_t name;
	uint32_t caller;
};

struct sample {
	int64_t time;
	int64_t weight_ns; /* the time that it stands for */
	uint32_t track;
	uint32_t frame; /* the innermost */
	bool off_cpu; /* the thread was blocked, or waiting for a processor */
};

/* What a recorder says that a rank lacks. */
struct note {
	uint32_t rank;
	uint32_t text;
};

enum state_kind {
	STATE_RUNNING,
	STATE_QUEUED, /* ready, and waiting for a processor */
	STATE_BLOCKED,
	STATE_KINDS,
};

/* What the kernel saw a thread do. They are in order of thread, and then of time. */
struct state {
	enum state_kind kind;
	uint32_t thread; /* a host track */
	uint32_t slice; /* its times and name, on an async track beside the thread's */
	uint32_t who; /* a name, or 0: of its waker or, when queued, of who had the processor */
	/* Blocked only */
	uint32_t reason; /* a name, such as "lock" */
	uint32_t waker; /* a host track */
	uint32_t activity; /* whose end woke it */
};

/* A host slice that is known to have waited for an activity. */
struct completion {
	uint32_t activity, call;
};

/* A device track whose times came from a clock of its own. */
struct track_clock {
	uint32_t track;
	int64_t offset_ns; /* ahead of the host's, at the track's first activity */
	double drift; /* what it gains, as a ratio; NaN if the track is too short to tell */
};

/* What is kept only on request, as it costs time and memory. */
enum trace_keep {
	KEEP_SHAPES = 1 << 0,
	KEEP_ARGS = 1 << 1,
	KEEP_FLOWS = 1 << 2,
	KEEP_POINTS = 1 << 3, /* instants and counters */
	KEEP_STACKS = 1 << 4, /* samples drawn as slices, for viewers */
	KEEP_ALL = (1 << 5) - 1,
};

/* One filled with zeros is empty. */
struct trace {
	unsigned int keep;
	int64_t base_ns;
	int64_t end;
	struct strings strings;
	struct strings details; /* args and shapes, which are many and seldom read */
	VECTOR(struct rank) ranks;
	VECTOR(struct track) tracks;
	VECTOR(struct slice) slices;
	VECTOR(uint32_t) args; /* by slice: see slice_args() */
	VECTOR(uint32_t) shapes;
	VECTOR(struct step) steps;
	VECTOR(struct wait) waits;
	VECTOR(struct state) states;
	VECTOR(struct completion) completions;
	VECTOR(struct track_clock) track_clocks;
	VECTOR(struct flow) flows;
	VECTOR(struct instant) instants;
	VECTOR(struct counter) counters;
	VECTOR(struct frame) frames;
	VECTOR(struct sample) samples;
	VECTOR(struct tallied) tallies; /* a rank's as an outline, the longest first */
	VECTOR(struct probing) probings;
	VECTOR(struct note) notes;
};

void trace_free(struct trace *trace);

/* Events that recorders lost and readers left out. */
uint64_t trace_dropped_events(const struct trace *trace);

/* The step of @rank that holds @time on the host. */
uint32_t trace_step_at(const struct trace *trace, uint32_t rank, int64_t time);

/* The step in which @slice starts or, for device work, was launched. */
uint32_t trace_step_of(const struct trace *trace, const struct slice *slice);

/* How many of @track's slices start at or before @time. */
size_t track_count_until(const struct trace *trace, const struct track *track, int64_t time);

/* The innermost operator that is, holds or launched @slice. */
uint32_t trace_operator_of(const struct trace *trace, uint32_t slice);

/*
 * Moves each rank later by its entry in @shifts_ns, then moves base_ns to the earliest event.
 * Returns -ERANGE, having changed nothing, if the trace would span more than 146 years.
 */
int trace_shift_ranks(struct trace *trace, const int64_t *shifts_ns);

static inline const char *trace_string(const struct trace *trace, uint32_t id)
{
	return strings_get(&trace->strings, id);
}

/* A valid JSON object, or "". Needs KEEP_ARGS. */
static inline const char *slice_args(const struct trace *trace, uint32_t slice)
{
	return slice < trace->args.count ? strings_get(&trace->details, trace->args.at[slice]) : "";
}

/* The dimensions of an operator's inputs as an id in trace.details, or 0. Needs KEEP_SHAPES. */
static inline uint32_t slice_shape(const struct trace *trace, uint32_t slice)
{
	return slice < trace->shapes.count ? trace->shapes.at[slice] : 0;
}

static inline uint32_t slice_rank(const struct trace *trace, uint32_t slice)
{
	return trace->tracks.at[trace->slices.at[slice].track].rank;
}

static inline int64_t slice_duration(const struct slice *slice)
{
	return slice->end - slice->start;
}

static inline bool kind_is_activity(enum slice_kind kind)
{
	return kind >= SLICE_COMPUTE && kind <= SLICE_MEMORY;
}

static inline bool kind_is_on_device(enum slice_kind kind)
{
	return kind >= SLICE_COMPUTE;
}

/* Adds to a total of durations, which stops at its limit rather than wrap. */
static inline void add_ns(int64_t *total, int64_t ns)
{
	if (__builtin_add_overflow(*total, ns, total))
		*total = INT64_MAX;
}

#endif
