/* SPDX-License-Identifier: MIT */
/* What the files that read a recording share. */
#ifndef ATRACE_FORMATS_RECORDING_STATE_H
#define ATRACE_FORMATS_RECORDING_STATE_H

#include "atrace/formats/clock_fit.h"
#include "atrace/formats/recording.h"
#include "atrace/wire/codec.h"

struct open_slice {
	uint32_t label;
	uint32_t slice; /* NONE while it is unknown whether it reaches into the ring */
};

struct thread {
	uint32_t pid, tid;
	uint32_t track; /* NONE until it has an event */
	uint32_t name;
	VECTOR(struct open_slice) open;
};

struct device_clock {
	VECTOR(struct clock_reading) readings;
	VECTOR(uint32_t) slices, instants, counters; /* that wait to be moved */
	struct clock_fit *fit;
};

struct reading {
	struct recording recording;
	struct rank *rank;
	size_t first_sample;
	uint64_t offset; /* of the chunk being read */
	void **part_states;
	struct map label_ids; /* these give indexes in the vectors below */
	struct map thread_ids, clock_ids;
	VECTOR(struct recording_label) labels;
	VECTOR(struct thread) threads;
	VECTOR(struct device_clock) clocks;
	bool clocks_fitted;
	struct map queues; /* a label, and whether it is a device's -> track */
	struct map process_names; /* pid -> string */
	struct map stacks; /* -> frame */
	struct text scratch;
};

static inline struct reading *reading_of(const struct recording *recording)
{
	return (struct reading *)recording;
}

static inline void note_repair(struct reading *reading, enum repair_kind kind)
{
	repair_note(reading->rank->repairs, kind, reading->offset);
}

/* recording_tracks.c */
void labels_read(struct reading *reading, struct cursor *in);
/* Bytes that are not UTF-8 are replaced. */
uint32_t intern_text(struct reading *reading, const char *text);
/* Valid until the next is added. */
struct thread *thread_of(struct reading *reading, uint32_t pid, uint32_t tid);
uint32_t track_of(struct reading *reading, const struct event *event, enum slice_kind kind);
void tracks_name(struct reading *reading);
struct device_clock *clock_of(struct reading *reading, uint32_t label);
void clocks_fit(struct reading *reading);

/* recording_events.c */
void slices_close_all(struct reading *reading);

/* recording_stacks.c */
void stacks_draw(struct reading *reading);

#endif
