// SPDX-License-Identifier: MIT
/* Perfetto sorts events by time and keeps the order of equals, so each lane is written in turn. */
#include <sys/param.h>

#include "atrace/export/export.h"
#include "atrace/export/layout.h"
#include "common/utf8.h"
#include "perfetto.pb-c.h"

enum {
	EVENT_BEGIN = 1,
	EVENT_END,
	EVENT_INSTANT,
	EVENT_COUNTER,
};

enum {
	SEQUENCE_STARTS = 1,
	SEQUENCE_HAS_NAMES = 2,
};

/* Tracks are told apart by their kind, in the high half of their uuid, and a number. */
enum {
	UUID_PATH = 1,
	UUID_PROCESS,
	UUID_LANE,
	UUID_COUNTER,
};

typedef VECTOR(uint64_t) flow_ids;

struct slice_flows {
	flow_ids starting, ending;
};

struct writer {
	const struct trace *trace;
	struct sink *sink;
	struct layout layout;
	struct text scratch, name, category;
	bool *is_interned; /* by string */
	int64_t *on_path; /* by slice */
	struct map flow_entries; /* slice -> its entry in @flows */
	VECTOR(struct slice_flows) flows;
	uint32_t flags;
};

/* Protobuf strings must be UTF-8. */
static char *valid_text(struct text *buffer, const char *string)
{
	text_clear(buffer);
	while (*string) {
		uint32_t code;
		size_t length = utf8_decode(string, &code);

		text_append_bytes(buffer, length ? string : "\xef\xbf\xbd", length ?: 3);
		string += length ?: 1;
	}
	return (char *)whole_text(buffer);
}

/* Traces of one packet each, laid end to end, are one trace. */
static void write_packet(struct writer *writer, Pf__Packet *packet)
{
	struct text *out = &writer->sink->text;
	Pf__Trace trace = PF__TRACE__INIT;

	packet->sequence = 1;
	packet->flags = writer->flags;
	writer->flags = SEQUENCE_HAS_NAMES;
	trace.n_packet = 1;
	trace.packet = &packet;
	if (!text_reserve(out, pf__trace__get_packed_size(&trace)))
		out_of_memory();
	out->length += pf__trace__pack(&trace, (uint8_t *)out->data + out->length);
	sink_drain(writer->sink);
}

static void write_process(struct writer *writer, uint64_t uuid, int pid, const char *name)
{
	Pf__Process process = PF__PROCESS__INIT;
	Pf__Packet packet = PF__PACKET__INIT;
	Pf__Track track = PF__TRACK__INIT;

	process.pid = pid;
	process.name = valid_text(&writer->name, name);
	track.uuid = uuid;
	track.process = &process;
	packet.track = &track;
	write_packet(writer, &packet);
}

static void write_track(struct writer *writer, uint64_t uuid, uint64_t parent, const char *name)
{
	Pf__Counter counter = PF__COUNTER__INIT;
	Pf__Packet packet = PF__PACKET__INIT;
	Pf__Track track = PF__TRACK__INIT;

	track.uuid = uuid;
	track.name = valid_text(&writer->name, name);
	track.has_parent_uuid = true;
	track.parent_uuid = parent;
	track.counter = uuid >> 32 == UUID_COUNTER ? &counter : NULL;
	packet.track = &track;
	write_packet(writer, &packet);
}

static Pf__Event event_on(uint64_t track, uint32_t type)
{
	Pf__Event event = PF__EVENT__INIT;

	event.track_uuid = track;
	event.type = type;
	return event;
}

/* @name is a string of the trace, or NONE. @args may be "". */
static void write_event(struct writer *writer, Pf__Event event, int64_t time, uint32_t name,
			const char *args)
{
	Pf__Annotation annotation = PF__ANNOTATION__INIT;
	Pf__Interned interned = PF__INTERNED__INIT;
	Pf__Packet packet = PF__PACKET__INIT;
	Pf__Name entry = PF__NAME__INIT;

	event.has_name_id = name != NONE;
	event.name_id = (uint64_t)name + 1;
	if (name != NONE && !writer->is_interned[name]) {
		writer->is_interned[name] = true;
		entry.id = event.name_id;
		entry.name = valid_text(&writer->name, trace_string(writer->trace, name));
		interned.event_name = &entry;
		packet.interned = &interned;
	}
	annotation.name = "args";
	annotation.json = (char *)args;
	event.annotation = *args ? &annotation : NULL;
	packet.has_timestamp = true;
	packet.timestamp = (uint64_t)MAX(writer->trace->base_ns, 0) + time;
	packet.event = &event;
	write_packet(writer, &packet);
}

static void write_path(struct writer *writer, const struct path *path)
{
	uint64_t process = map_pair(UUID_PATH, 0), track = map_pair(UUID_PATH, 1);

	write_process(writer, process, 1, PATH_TITLE);
	write_track(writer, track, process, PATH_TITLE);
	vector_for_each(segment, &path->segments) {
		Pf__Event begin = event_on(track, EVENT_BEGIN);

		text_clear(&writer->scratch);
		text_printf(&writer->scratch, "%s: %s", segment_kind_name(segment->kind),
			    segment->name);
		begin.name = valid_text(&writer->name, whole_text(&writer->scratch));
		begin.category = PATH_CATEGORY;
		write_event(writer, begin, segment->start, NONE, "");
		write_event(writer, event_on(track, EVENT_END), segment->end, NONE, "");
	}
}

static struct slice_flows *flows_of(struct writer *writer, uint32_t slice)
{
	uint32_t *entry = map_at(&writer->flow_entries, slice);

	if (*entry == NONE) {
		*entry = writer->flows.count;
		*vector_add(&writer->flows) = (struct slice_flows){ 0 };
	}
	return &writer->flows.at[*entry];
}

static void index_flows(struct writer *writer)
{
	for (size_t i = 0; i < writer->layout.arrows.count; i++) {
		*vector_add(&flows_of(writer, writer->layout.arrows.at[i].from)->starting) = i + 1;
		*vector_add(&flows_of(writer, writer->layout.arrows.at[i].to)->ending) = i + 1;
	}
}

static Pf__Event categorized(struct writer *writer, Pf__Event event, uint32_t category)
{
	if (category)
		event.category =
			valid_text(&writer->category, trace_string(writer->trace, category));
	return event;
}

static void begin_slice(struct writer *writer, uint64_t track, uint32_t id)
{
	const struct slice *slice = &writer->trace->slices.at[id];
	Pf__Event event = categorized(writer, event_on(track, EVENT_BEGIN), slice->category);
	uint32_t entry = map_get(&writer->flow_entries, id);

	if (entry != NONE) {
		event.n_flows = writer->flows.at[entry].starting.count;
		event.flows = writer->flows.at[entry].starting.at;
		event.n_ending_flows = writer->flows.at[entry].ending.count;
		event.ending_flows = writer->flows.at[entry].ending.at;
	}
	text_clear(&writer->scratch);
	append_slice_args(&writer->scratch, writer->trace, id, writer->on_path[id]);
	write_event(writer, event, slice->start, slice->name, whole_text(&writer->scratch));
}

static void write_lane(struct writer *writer, uint32_t number)
{
	const struct lane *lane = &writer->layout.lanes.at[number];
	uint64_t track = map_pair(UUID_LANE, number);
	int64_t *ends = allocate(lane->slices.count, sizeof(*ends));
	size_t open = 0;

	write_track(writer, track, map_pair(UUID_PROCESS, lane->process),
		    layout_lane_name(&writer->layout, number, &writer->scratch));
	for (size_t i = 0; i <= lane->slices.count; i++) {
		size_t depth =
			i < lane->slices.count ? writer->layout.depths[lane->slices.at[i]] : 0;

		while (open > depth)
			write_event(writer, event_on(track, EVENT_END), ends[--open], NONE, "");
		if (i < lane->slices.count) {
			begin_slice(writer, track, lane->slices.at[i]);
			ends[open++] = writer->trace->slices.at[lane->slices.at[i]].end;
		}
	}
	free(ends);
}

static void write_instants(struct writer *writer)
{
	const struct trace *trace = writer->trace;

	vector_for_each(instant, &trace->instants) {
		uint64_t track = map_pair(UUID_LANE, writer->layout.first_lanes[instant->track]);

		write_event(writer,
			    categorized(writer, event_on(track, EVENT_INSTANT), instant->category),
			    instant->time, instant->name,
			    strings_get(&trace->details, instant->args));
	}
}

static void write_counters(struct writer *writer)
{
	const struct trace *trace = writer->trace;
	const struct layout *layout = &writer->layout;
	struct strings names = { 0 };
	struct map tracks = { 0 };

	vector_for_each(counter, &trace->counters) {
		uint32_t process = layout->lanes.at[layout->first_lanes[counter->track]].process,
			 *id;
		Pf__Event event;

		text_clear(&writer->scratch);
		text_printf(&writer->scratch, "%s %s", trace_string(trace, counter->name),
			    trace_string(trace, counter->series));
		id = map_at(
			&tracks,
			map_pair(process, strings_intern(&names, whole_text(&writer->scratch))));
		if (*id == NONE) {
			*id = tracks.count;
			write_track(writer, map_pair(UUID_COUNTER, *id),
				    map_pair(UUID_PROCESS, process), whole_text(&writer->scratch));
		}
		event = event_on(map_pair(UUID_COUNTER, *id), EVENT_COUNTER);
		event.has_value = true;
		event.value = counter->value;
		write_event(writer, event, counter->time, NONE, "");
	}
	map_free(&tracks);
	strings_free(&names);
}

static void writer_free(struct writer *writer)
{
	vector_for_each(flows, &writer->flows) {
		free(flows->starting.at);
		free(flows->ending.at);
	}
	free(writer->flows.at);
	map_free(&writer->flow_entries);
	free(writer->on_path);
	free(writer->is_interned);
	text_free(&writer->scratch);
	text_free(&writer->name);
	text_free(&writer->category);
	layout_free(&writer->layout);
}

void export_perfetto(struct sink *sink, const struct trace *trace, const struct path *path)
{
	struct writer writer = {
		.trace = trace,
		.sink = sink,
		.is_interned = allocate(strings_count(&trace->strings), sizeof(bool)),
		.on_path = path_time_by_slice(path, trace),
		.flags = SEQUENCE_STARTS,
	};

	layout_compute(&writer.layout, trace);
	index_flows(&writer);
	write_path(&writer, path);
	for (size_t i = 0; i < writer.layout.processes.count; i++)
		write_process(&writer, map_pair(UUID_PROCESS, i), i + 2,
			      layout_process_name(&writer.layout, i, &writer.scratch));
	for (size_t i = 0; i < writer.layout.lanes.count; i++)
		write_lane(&writer, i);
	write_instants(&writer);
	write_counters(&writer);
	writer_free(&writer);
}
