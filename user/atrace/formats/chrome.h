/* SPDX-License-Identifier: MIT */
/* Chrome Trace Event JSON, as PyTorch, ONNX Runtime, JAX, Glow, rocprof and Chrome write it. */
#ifndef ATRACE_FORMATS_CHROME_H
#define ATRACE_FORMATS_CHROME_H

#include "atrace/formats/chrome_event.h"
#include "atrace/formats/stream.h"
#include "atrace/model/build.h"

/* A pid and tid. Host and device may use the same pair, so it has a track of each kind. */
struct chrome_place {
	uint32_t pid, tid;
	uint32_t name;
	uint32_t tracks[TRACK_KINDS];
	uint32_t next_stream; /* a place for another stream with this pid and tid, or NONE */
};

/* Half of something: a begin, an end, or a point of a flow. Halves meet by @key. */
struct chrome_half {
	uint64_t key;
	int64_t time;
	uint64_t offset;
	uint32_t slice; /* of a begin */
	uint32_t place;
	uint32_t name, category;
	char phase;
	bool binds_enclosing;
};

typedef VECTOR(struct chrome_half) chrome_halves;

/* A sync record's references, which can be followed only when all is read. */
struct chrome_wait {
	uint32_t slice;
	int64_t stream, correlation;
};

/* What a category and a name come to. */
struct chrome_meaning {
	enum slice_kind kind;
	bool typed_by_args;
};

/* The state of one file's import. */
struct chrome {
	struct trace *trace;
	uint64_t events, events_without_phase;
	bool has_hip_calls;
	int64_t longest_activity;
	uint32_t session; /* the longest slice that stands for the whole recording */
	struct map meaning_ids;
	VECTOR(struct chrome_meaning) meanings;
	struct map place_ids;
	struct map stream_place_ids; /* by first place and stream */
	VECTOR(struct chrome_place) places;
	struct map process_names, process_labels;
	struct map last_nodes; /* by name */
	VECTOR(uint32_t) external_ids; /* by slice of the rank */
	VECTOR(uint32_t) kinds_on_track; /* by track of the rank, a bit for each */
	chrome_halves edges, flow_points;
	VECTOR(struct chrome_wait) waits;
	/* Until the end, the tracks of these are places. */
	size_t first_instant, first_counter;
};

/* chrome_pieces.c: reads the array of events that is next in @stream, on several threads. */
void chrome_read_events(struct chrome *chrome, struct stream *stream);

/* chrome_import.c */
void chrome_begin(struct chrome *chrome, struct trace *trace);
/* @event's texts are ids in the trace's strings by now, and its details in the trace's. */
void chrome_import(struct chrome *chrome, const struct chrome_event *event, uint64_t offset);
uint32_t chrome_track(struct chrome *chrome, uint32_t place, enum track_kind kind);
void chrome_free(struct chrome *chrome);

/* chrome_mend.c: the last is for after the rank has ended. */
void chrome_drop_endless(struct chrome *chrome);
void chrome_rejoin_threads(struct chrome *chrome);
void chrome_clip_overruns(struct trace *trace);

/* chrome_resolve.c: joins what refers to other events, and ends the rank. */
void chrome_end(struct chrome *chrome);

#endif
