// SPDX-License-Identifier: MIT
/* Adds events to the trace one by one, in the order of the file. */
#include <inttypes.h>

#include "atrace/formats/chrome.h"
#include "atrace/formats/dialects.h"

void chrome_begin(struct chrome *chrome, struct trace *trace)
{
	*chrome = (struct chrome){
		.trace = trace,
		.session = NONE,
		.first_instant = trace->instants.count,
		.first_counter = trace->counters.count,
	};
}

void chrome_free(struct chrome *chrome)
{
	map_free(&chrome->meaning_ids);
	map_free(&chrome->place_ids);
	map_free(&chrome->stream_place_ids);
	map_free(&chrome->process_names);
	map_free(&chrome->process_labels);
	map_free(&chrome->last_nodes);
	free(chrome->meanings.at);
	free(chrome->places.at);
	free(chrome->external_ids.at);
	free(chrome->kinds_on_track.at);
	free(chrome->edges.at);
	free(chrome->flow_points.at);
	free(chrome->waits.at);
}

static void note(struct chrome *chrome, enum repair_kind kind, uint64_t offset)
{
	repair_note(trace_last_rank(chrome->trace)->repairs, kind, offset);
}

static uint32_t place_of(struct chrome *chrome, const struct chrome_event *event)
{
	uint32_t pid = event->text[TEXT_PID], tid = event->text[TEXT_TID];
	uint32_t *id = map_at(&chrome->place_ids, map_pair(pid, tid));

	if (*id == NONE) {
		*id = chrome->places.count;
		*vector_add(&chrome->places) =
			(struct chrome_place){ pid, tid, .tracks = { NONE, NONE, NONE },
					       .next_stream = NONE };
	}
	return *id;
}

uint32_t chrome_track(struct chrome *chrome, uint32_t place, enum track_kind kind)
{
	struct chrome_place *at = &chrome->places.at[place];

	if (at->tracks[kind] == NONE) {
		at->tracks[kind] = trace_add_track(chrome->trace, kind, at->pid, at->tid);
		*vector_add(&chrome->kinds_on_track) = 0;
	}
	return at->tracks[kind];
}

static uint32_t stream_name(struct trace *trace, int64_t stream)
{
	struct text text = { 0 };
	uint32_t name;

	text_printf(&text, "stream %" PRId64, stream);
	name = strings_intern(&trace->strings, whole_text(&text));
	text_free(&text);
	return name;
}

/* ONNX Runtime gives all streams one pid and tid. Each after the first gets a place of its own. */
static uint32_t place_of_stream(struct chrome *chrome, uint32_t place, int64_t stream)
{
	struct chrome_place *first = &chrome->places.at[place], other;
	struct trace *trace = chrome->trace;
	uint32_t track = first->tracks[TRACK_DEVICE], *id;
	int64_t first_stream = track == NONE ? NO_STREAM : trace->tracks.at[track].stream;

	if (stream == first_stream || stream < 0 || first_stream == NO_STREAM)
		return place;
	id = map_at(&chrome->stream_place_ids, map_pair(place, stream ^ stream >> 32));
	if (*id == NONE) {
		other = (struct chrome_place){
			.pid = first->pid,
			.tid = first->tid,
			.name = stream_name(trace, stream),
			.tracks = { NONE, NONE, NONE },
			.next_stream = first->next_stream,
		};
		if (!first->name && first->tracks[TRACK_HOST] == NONE)
			first->name = stream_name(trace, first_stream);
		*id = first->next_stream = chrome->places.count;
		*vector_add(&chrome->places) = other;
	}
	return *id;
}

static struct chrome_meaning meaning_of(struct chrome *chrome, const struct chrome_event *event)
{
	uint32_t category = event->text[TEXT_CATEGORY], name = event->text[TEXT_NAME];
	uint32_t *id = map_at(&chrome->meaning_ids, map_pair(category, name));

	if (*id == NONE) {
		struct chrome_meaning *meaning = vector_add(&chrome->meanings);
		const char *text = trace_string(chrome->trace, name);

		*id = chrome->meanings.count - 1;
		meaning->kind = dialect_slice_kind(trace_string(chrome->trace, category), text,
						   &meaning->typed_by_args);
		chrome->has_hip_calls |= meaning->kind == SLICE_RUNTIME && starts_with(text, "hip");
	}
	return chrome->meanings.at[*id];
}

/* JAX has no categories; its args tell. */
static void read_xla_args(struct trace *trace, const struct chrome_event *event,
			  struct slice *slice)
{
	if (event->flags & EVENT_HLO_OP) {
		const char *name = trace_string(trace, event->text[TEXT_TYPE]);

		slice->kind = SLICE_OPERATOR;
		slice->type =
			strings_intern_bytes(&trace->strings, name, dialect_hlo_type_length(name));
	} else if (event->flags & EVENT_STEP) {
		struct text name = { 0 };

		text_printf(&name, "%s#%s", trace_string(trace, slice->name),
			    trace_string(trace, event->text[TEXT_VALUE]));
		slice->kind = SLICE_STEP;
		slice->type = strings_intern(&trace->strings, whole_text(&name));
		text_free(&name);
	} else if (slice->correlation != NO_CORRELATION) {
		slice->kind = SLICE_RUNTIME;
	}
}

static void read_device_args(struct chrome *chrome, const struct chrome_event *event,
			     struct slice *slice)
{
	struct track *track = &chrome->trace->tracks.at[slice->track];

	if (event->stream >= 0 && track->stream == NO_STREAM)
		track->stream = event->stream;
	/* ONNX Runtime writes a node's kernels right after it, and names it in them. */
	if (event->text[TEXT_VALUE])
		slice->launcher = map_get(&chrome->last_nodes, event->text[TEXT_VALUE]);
	if (slice->kind == SLICE_SYNC)
		*vector_add(&chrome->waits) = (struct chrome_wait){
			chrome->trace->slices.count - 1,
			event->waits_on_stream,
			event->waits_on_correlation,
		};
}

static struct slice *add_slice(struct chrome *chrome, const struct chrome_event *event, bool async)
{
	struct chrome_meaning meaning = { SLICE_ANNOTATION, false };
	struct trace *trace = chrome->trace;
	enum track_kind track = TRACK_ASYNC;
	uint32_t place = place_of(chrome, event);
	struct slice *slice;

	if (!async) {
		meaning = meaning_of(chrome, event);
		track = kind_is_on_device(meaning.kind) ? TRACK_DEVICE : TRACK_HOST;
	}
	if (kind_is_activity(meaning.kind))
		place = place_of_stream(chrome, place, event->stream);
	slice = trace_add_slice(trace, chrome_track(chrome, place, track), meaning.kind,
				event->text[TEXT_NAME], event->time);
	slice->category = event->text[TEXT_CATEGORY];
	*vector_add(&chrome->external_ids) = event->external_id;
	chrome->kinds_on_track.at[slice->track - trace_last_rank(trace)->first_track] |=
		1 << slice->kind;
	if (event->correlation >= 0)
		slice->correlation = event->correlation;
	if (event->args || event->shape)
		trace_describe_slice(trace, event->args, event->shape);

	if (track == TRACK_DEVICE) {
		read_device_args(chrome, event, slice);
	} else if (meaning.kind == SLICE_FUNCTION) {
		read_xla_args(trace, event, slice);
	} else if (meaning.typed_by_args && meaning.kind == SLICE_OPERATOR &&
		   event->text[TEXT_TYPE]) {
		slice->type = event->text[TEXT_TYPE];
		*map_at(&chrome->last_nodes, slice->name) = trace->slices.count - 1;
	}
	return slice;
}

static bool is_longest_session(const struct chrome *chrome, const struct slice *slice)
{
	const struct trace *trace = chrome->trace;

	return strcmp(trace_string(trace, slice->category), "Trace") == 0 &&
	       (chrome->session == NONE ||
		slice_duration(slice) > slice_duration(&trace->slices.at[chrome->session]));
}

static void add_complete(struct chrome *chrome, const struct chrome_event *event, uint64_t offset)
{
	int64_t duration = event->duration;
	struct slice *slice;

	if (duration == JSON_NO_NUMBER) {
		note(chrome, REPAIR_NO_DURATION, offset);
		duration = 0;
	}
	if (duration < 0 || duration > MAX_DURATION_NS) {
		note(chrome, DROP_DURATION, offset);
		return;
	}
	slice = add_slice(chrome, event, false);
	slice->end += duration;
	if (kind_is_activity(slice->kind) && duration > chrome->longest_activity)
		chrome->longest_activity = duration;
	if (slice->kind == SLICE_OTHER && is_longest_session(chrome, slice))
		chrome->session = chrome->trace->slices.count - 1;
}

static struct chrome_half half_of(struct chrome *chrome, const struct chrome_event *event,
				  uint64_t offset)
{
	struct chrome_half half = {
		.time = event->time,
		.offset = offset,
		.slice = NONE,
		.place = place_of(chrome, event),
		.name = event->text[TEXT_NAME],
		.category = event->text[TEXT_CATEGORY],
		.phase = event->phase,
		.binds_enclosing = event->phase != 'f' || event->flags & EVENT_BINDS_ENCLOSING,
	};
	uint32_t scope = event->flags & EVENT_GLOBAL_ID ? NONE : event->text[TEXT_PID];

	/* Odd keys are of ids, even ones of threads. */
	if (event->phase == 'B' || event->phase == 'E')
		half.key = (uint64_t)half.place << 1;
	else
		half.key =
			(event->id + map_pair(half.category, scope) * 0x9e3779b97f4a7c15) << 1 | 1;
	return half;
}

static void add_edge(struct chrome *chrome, const struct chrome_event *event, uint64_t offset)
{
	struct chrome_half half = half_of(chrome, event, offset);

	if (strchr("BbS", event->phase)) {
		add_slice(chrome, event, event->phase != 'B');
		half.slice = chrome->trace->slices.count - 1;
	}
	*vector_add(&chrome->edges) = half;
}

static void add_point(struct chrome *chrome, const struct chrome_event *event)
{
	struct trace *trace = chrome->trace;

	if (event->phase != 'C')
		*vector_add(&trace->instants) = (struct instant){
			.time = event->time,
			.name = event->text[TEXT_NAME],
			.category = event->text[TEXT_CATEGORY],
			.track = place_of(chrome, event),
			.args = event->args,
			.scope = event->scope == 'g' || event->scope == 'p' ? event->scope : 't',
		};
	else if (event->text[TEXT_VALUE])
		*vector_add(&trace->counters) = (struct counter){
			.time = event->time,
			.value = event->value,
			.name = event->text[TEXT_NAME],
			.series = event->text[TEXT_VALUE],
			.track = place_of(chrome, event),
		};
}

static void add_metadata(struct chrome *chrome, const struct chrome_event *event)
{
	const char *what = trace_string(chrome->trace, event->text[TEXT_NAME]);
	uint32_t value = event->text[TEXT_VALUE], place;

	if (strcmp(what, "process_name") == 0) {
		*map_at(&chrome->process_names, event->text[TEXT_PID]) = value;
	} else if (strcmp(what, "process_labels") == 0) {
		*map_at(&chrome->process_labels, event->text[TEXT_PID]) = value;
	} else if (strcmp(what, "thread_name") == 0) {
		place = place_of(chrome, event);
		chrome->places.at[place].name = value;
	}
}

static void add_timed(struct chrome *chrome, const struct chrome_event *event, uint64_t offset)
{
	if (event->phase == 'X') {
		add_complete(chrome, event, offset);
	} else if (strchr("BEbeSF", event->phase)) {
		add_edge(chrome, event, offset);
	} else if (strchr("stf", event->phase)) {
		struct chrome_half half = half_of(chrome, event, offset);

		*vector_add(&chrome->flow_points) = half;
	} else if (chrome->trace->keep & KEEP_POINTS) {
		add_point(chrome, event);
	}
}

void chrome_import(struct chrome *chrome, const struct chrome_event *event, uint64_t offset)
{
	static const char timed_phases[] = "XBEbeSFstfiInRC";
	/* Objects, memory dumps, clock syncs, contexts and samples: valid, but of no use here. */
	static const char ignored_phases[] = "NODVvc()=PTp";

	if (event->repairs)
		repair_note_all(trace_last_rank(chrome->trace)->repairs, event->repairs, offset);
	if (!event->phase)
		return;

	chrome->events++;
	if (event->phase == 'X' || strchr(timed_phases, event->phase)) {
		if (event->time > -MAX_TIME_NS && event->time < MAX_TIME_NS)
			add_timed(chrome, event, offset);
		else
			note(chrome, DROP_TIMESTAMP, offset);
	} else if (event->phase == 'M') {
		add_metadata(chrome, event);
	} else if (!strchr(ignored_phases, event->phase)) {
		chrome->events_without_phase++;
		note(chrome, DROP_PHASE, offset);
	}
}
